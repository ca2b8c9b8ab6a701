//! Each pixel's squared distances from its windows, in a few white components.
//!
//! A pixel has one weight in all windows, from its distance in the whole scene. So a window's moments
//! are sums, which come from a table of running sums whatever its size. With u = (1, z) for each
//! pixel z, they are I + Σ w·uuᴴ: the identity is one more pixel, of the whole scene's background, so
//! no window is singular. Eliminating the first row gives the mean, and the others the distance.

use std::ops::Range;

use ces_models::{Scalar, squared_norm};
use mest_core::{Control, FitError, FlooredFit, run_tasks};
use pulp::{Arch, Simd, WithSimd};

use crate::results::maps::border_class;
use crate::scene::strip::Strip;
use crate::{Status, Window};

/// As many as the smallest window's 72 pixels bear, and as hold most of a scene's materials.
pub const COMPONENTS: usize = 5;
/// The neighbours that are worked on at once.
const LANES: usize = 16;
/// A tile's rows and columns. Its table stays in the second cache.
const TILE: [usize; 2] = [64, 4 * LANES];
/// The entries of a triangle, for the most components.
const MOMENTS: usize = (COMPONENTS + 1) * (COMPONENTS + 2) / 2;
/// A pixel that is further than this has no weight, and its squares would overflow.
const FARTHEST: f64 = 1e90;

pub struct Local {
    pub pixel: usize,
    /// Of its squared distances.
    pub product: f64,
    pub class: u8,
}

/// For the pixels with data in these `rows` of a strip, tile by tile. `step` is the squared
/// length of a rounding step: a twelfth of it is a floor under the variances, and all of it is added.
pub fn distances<T: Scalar>(
    strip: &Strip<T>,
    rows: Range<usize>,
    (windows, step): (&[Window], f64),
    control: &Control,
) -> Result<Vec<Vec<Local>>, FitError> {
    let tiles = rows.clone().step_by(TILE[0]).flat_map(|top| {
        (0..strip.shape[1])
            .step_by(TILE[1])
            .map(move |left| (top..rows.end.min(top + TILE[0]), left))
    });
    let reach = windows.iter().map(|window| window.outer[0] / 2).max().unwrap_or(0);
    let table = |_: &Control| Ok(Table { sums: Vec::new(), planes: 0, reach, step });
    run_tasks(tiles, control, table, |table, (rows, left)| {
        control.report(0).continue_value().ok_or(FitError::Cancelled)?;
        Ok(Arch::new().dispatch(Tile { table, strip, rows, left, windows }))
    })
}

/// One tile's work, which is compiled for each instruction set.
struct Tile<'a, T> {
    table: &'a mut Table<T>,
    strip: &'a Strip<T>,
    rows: Range<usize>,
    left: usize,
    windows: &'a [Window],
}

impl<T: Scalar> WithSimd for Tile<'_, T> {
    type Output = Vec<Local>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) -> Vec<Local> {
        self.table.fill(self.strip, &self.rows, self.left);
        self.table.distances(self.strip, &self.rows, self.left, self.windows)
    }
}

/// The sums over all pixels above and to the left of each place in a tile and its surroundings. Each row
/// has a line for each of the moments, and last one that counts the pixels with data.
struct Table<T> {
    sums: Vec<T>,
    planes: usize,
    /// How far the surroundings go.
    reach: usize,
    step: f64,
}

#[inline(always)]
fn at(row: usize, column: usize) -> usize {
    row * (row + 1) / 2 + column
}

/// The components of the pixel at a place, if there is one with data.
#[inline(always)]
fn components<T: Scalar>(strip: &Strip<T>, row: usize, column: usize) -> Option<&[T]> {
    let pixel =
        (row < strip.shape[0] && column < strip.shape[1]).then(|| row * strip.shape[1] + column)?;
    (strip.status[pixel] == Status::Scored).then(|| &strip.values(pixel..pixel + 1)[1..])
}

impl<T: Scalar> Table<T> {
    #[inline(always)]
    fn width(&self) -> usize {
        TILE[1] + 2 * self.reach + 1
    }

    #[inline(always)]
    fn fill(&mut self, strip: &Strip<T>, rows: &Range<usize>, left: usize) {
        let (order, width, reach) = (strip.dim, self.width(), self.reach);
        self.planes = at(order, 0) + 1;
        let (line, shift) = (self.planes * width, 0.5 * T::FIELD.r() * FlooredFit::<T>::NU);
        self.sums.resize((rows.len() + 2 * reach + 1) * line, T::default());
        let mut values = vec![T::default(); (order + 1) * width];
        for row in 1..=rows.len() + 2 * reach {
            // √w·u for each place, and whether it has data.
            values.fill(T::default());
            for column in 1..width {
                let place =
                    [rows.start + row, left + column].map(|own| own.wrapping_sub(reach + 1));
                let Some(pixel) = components(strip, place[0], place[1]) else { continue };
                let distance = squared_norm(pixel);
                values[order * width + column] = T::from(1.0);
                if distance < FARTHEST {
                    let root = ((pixel.len() as f64 + shift) / (distance + shift)).sqrt();
                    values[column] = T::from(root);
                    (1..)
                        .zip(pixel)
                        .for_each(|(i, &value)| values[i * width + column] = value * root);
                }
            }
            let (above, own) = self.sums[(row - 1) * line..][..2 * line].split_at_mut(line);
            let pairs = (0..order).flat_map(|i| (0..=i).map(move |j| [i, j])).chain([[order; 2]]);
            for ((own, above), [i, j]) in
                own.chunks_exact_mut(width).zip(above.chunks_exact(width)).zip(pairs)
            {
                let mut sum = T::default();
                let factors =
                    values[i * width..][..width].iter().zip(&values[j * width..][..width]);
                for ((own, &above), (&one, &other)) in own.iter_mut().zip(above).zip(factors) {
                    sum += one * other.conj();
                    *own = above + sum;
                }
            }
        }
    }

    /// The sums of one plane over the `window`s of the tile's pixels from (`row`, `column`) on.
    #[inline(always)]
    fn ring(&self, plane: usize, [row, column]: [usize; 2], window: &Window) -> [T; LANES] {
        let mut sums = [T::default(); LANES];
        for (width, sign) in [(window.outer[0], 1.0), (window.guard[0], -1.0)] {
            let [near, far] = [self.reach - width / 2, self.reach + width / 2 + 1];
            let corner = |down: usize, across: usize| {
                &self.sums[((row + down) * self.planes + plane) * self.width() + column + across..]
                    [..LANES]
            };
            let [a, b, c, d] =
                [corner(far, far), corner(far, near), corner(near, far), corner(near, near)];
            (0..LANES)
                .for_each(|lane| sums[lane] += ((a[lane] - b[lane]) - (c[lane] - d[lane])) * sign);
        }
        sums
    }

    #[inline(always)]
    fn distances(
        &self,
        strip: &Strip<T>,
        rows: &Range<usize>,
        left: usize,
        windows: &[Window],
    ) -> Vec<Local> {
        let (order, mut found) = (strip.dim, Vec::with_capacity(rows.len() * TILE[1]));
        let mut moments = [[T::default(); LANES]; MOMENTS];
        for row in rows.clone() {
            for first in (left..strip.shape[1].min(left + TILE[1])).step_by(LANES) {
                let mut cells = [[T::from(1.0); LANES]; COMPONENTS + 1];
                let pixels: [_; LANES] =
                    std::array::from_fn(|lane| components(strip, row, first + lane));
                for (lane, pixel) in pixels.iter().enumerate() {
                    (1..)
                        .zip(pixel.unwrap_or_default())
                        .for_each(|(i, &value)| cells[i][lane] = value);
                }
                let (place, mut product, mut present) =
                    ([row - rows.start, first - left], [1.0; LANES], [0.0; LANES]);
                for window in windows {
                    for (plane, own) in moments[..self.planes - 1].iter_mut().enumerate() {
                        *own = self.ring(plane, place, window);
                    }
                    let (distances, counts) = (
                        eliminate(&mut moments, cells, order, self.step),
                        self.ring(self.planes - 1, place, window),
                    );
                    let share =
                        ((window.outer[0].pow(2) - window.guard[0].pow(2)) * windows.len()) as f64;
                    for lane in 0..LANES {
                        product[lane] *= distances[lane];
                        present[lane] += counts[lane].re() / share;
                    }
                }
                found.extend((0..LANES).filter(|&lane| pixels[lane].is_some()).map(|lane| Local {
                    pixel: row * strip.shape[1] + first + lane,
                    product: product[lane],
                    class: border_class(1.0 - present[lane]),
                }));
            }
        }
        found
    }
}

/// The squared distances of `cells` from the lower triangles of `moments`, which lack their identity.
#[inline(always)]
fn eliminate<T: Scalar>(
    moments: &mut [[T; LANES]; MOMENTS],
    mut cells: [[T; LANES]; COMPONENTS + 1],
    order: usize,
    step: f64,
) -> [f64; LANES] {
    let (total, mut sum) = (moments[0].map(|weight| weight.re() + 1.0), [step; LANES]);
    for k in 0..order {
        let (mut inverse, cell) = ([0.0; LANES], cells[k]);
        let floor = if k > 0 { step / 12.0 } else { 0.0 };
        for lane in 0..LANES {
            inverse[lane] = (moments[at(k, k)][lane].re() + 1.0 + floor * total[lane]).recip();
            sum[lane] +=
                if k > 0 { cell[lane].norm_sqr() * inverse[lane] * total[lane] } else { 0.0 };
        }
        for i in k + 1..order {
            let mut factor = moments[at(i, k)];
            for lane in 0..LANES {
                factor[lane] *= inverse[lane];
                cells[i][lane] -= factor[lane] * cell[lane];
            }
            for j in k + 1..=i {
                let (other, own) = (moments[at(j, k)], &mut moments[at(i, j)]);
                (0..LANES).for_each(|lane| own[lane] -= factor[lane] * other[lane].conj());
            }
        }
    }
    sum
}
