//! The map of p-values as a picture: the background in greys and the detections in colour, with axes and a
//! legend. A series is drawn as bars.

use embedded_graphics::text::Alignment;
use mest_detect::Object;

use super::maps::Maps;
use crate::pictures::canvas::{Canvas, Colour, INK, PAPER};
use crate::testing::probability;

/// A small scene is enlarged to about this many pixels, and a large one reduced to at most that.
const SMALLEST_SIDE: usize = 600;
const LARGEST_SIDE: usize = 2048;
/// The other side is stretched to this, as a flight line's or a range-Doppler map's must be.
const NARROWEST_SIDE: usize = 240;
const SERIES_SIZE: [usize; 2] = [320, 1200];
/// The room above and to the left of the map, and to its right.
const CORNER: [usize; 2] = [30, 72];
const RIGHT_MARGIN: usize = 36;
const LEGEND_HEIGHT: usize = 140;
const SCALE_SIZE: [usize; 2] = [14, 480];
/// The scale reaches this many powers of ten below the false-alarm rate.
const DECADES_OF_DETECTIONS: f64 = 4.0;
/// So many of the strongest objects get a ring, which shows a single pixel at any size.
const RINGS: usize = 10;
const RING_DIAMETER: usize = 21;
/// The least distance between two ticks.
const TICK_ROOM: f64 = 70.0;

const NO_SCORE: Colour = [70, 110, 170];
const RING: Colour = [0, 200, 220];
const GREYS: [Colour; 2] = [[15; 3], [175; 3]];
const DETECTIONS: [Colour; 3] = [[200, 30, 40], [250, 140, 20], [255, 245, 90]];

/// Colours by −log₁₀ p.
#[derive(Clone, Copy)]
struct Scale {
    threshold: f64,
    top: f64,
}

impl Scale {
    /// Some powers of ten, each as a level and a label.
    fn decades(self) -> impl Iterator<Item = (f64, String)> {
        let decades = (0..=self.top as u32).step_by((self.top / 8.0).ceil() as usize);
        decades.map(|own| (f64::from(own), if own == 0 { "1".into() } else { format!("1e-{own}") }))
    }

    fn colour(self, level: f64) -> Colour {
        if level.is_nan() {
            NO_SCORE
        } else if level < self.threshold {
            blend(&GREYS, level / self.threshold)
        } else {
            blend(&DETECTIONS, (level - self.threshold) / (self.top - self.threshold))
        }
    }
}

fn blend(stops: &[Colour], share: f64) -> Colour {
    let position = share.clamp(0.0, 1.0) * (stops.len() - 1) as f64;
    let index = (position as usize).min(stops.len() - 2);
    std::array::from_fn(|channel| {
        let [low, high] = [index, index + 1].map(|stop| f64::from(stops[stop][channel]));
        (low + (high - low) * (position - index as f64)).round() as u8
    })
}

/// How the indices along one axis of a map become the picture's pixels.
#[derive(Clone, Copy)]
struct Axis {
    length: usize,
    /// So many indices make a block, and a block is so many pixels.
    step: usize,
    zoom: usize,
}

impl Axis {
    /// At the `scale` of pixels for each index, or a little less.
    fn new(length: usize, scale: f64) -> Self {
        let scale = scale.max(NARROWEST_SIDE as f64 / length as f64);
        Self { length, step: scale.recip().ceil() as usize, zoom: (scale as usize).max(1) }
    }

    fn blocks(self) -> usize {
        self.length.div_ceil(self.step)
    }

    fn size(self) -> usize {
        self.blocks() * self.zoom
    }

    fn place(self, index: usize) -> usize {
        index / self.step * self.zoom + self.zoom / 2
    }

    /// Round indices, each with its place.
    fn ticks(self) -> impl Iterator<Item = (usize, String)> {
        let least = (TICK_ROOM * self.step as f64 / self.zoom as f64).max(1.0);
        let decade = 10_usize.pow(least.log10() as u32);
        let step = [1, 2, 5].map(|own| own * decade).into_iter().find(|&own| own as f64 >= least);
        let indices = (0..self.length).step_by(step.unwrap_or(10 * decade));
        indices.map(move |index| (self.place(index), index.to_string()))
    }
}

/// The level of each block, from its smallest p-value, so that no detection is lost.
fn levels(p_value: &[f64], [down, across]: [Axis; 2]) -> Vec<f64> {
    let (mut least, depth) = (
        vec![f64::NAN; down.blocks() * across.blocks()],
        p_value.len() / down.length / across.length,
    );
    for (row, line) in p_value.chunks_exact(across.length * depth).enumerate() {
        for (least, block) in least[row / down.step * across.blocks()..]
            .iter_mut()
            .zip(line.chunks(across.step * depth))
        {
            *least = block.iter().copied().fold(*least, f64::min);
        }
    }
    least.into_iter().map(|p| -p.log10()).collect()
}

pub fn draw(maps: &Maps, objects: &[Object], pfa: f64) -> Canvas {
    let threshold = -pfa.log10();
    let scale = Scale { threshold, top: threshold.ceil() + DECADES_OF_DETECTIONS };
    let (rows, columns) = (maps.shape[0], maps.shape.get(1).copied().unwrap_or(1));
    let (is_series, side) = (rows == 1 || columns == 1, rows.max(columns) as f64);
    let axes = match is_series {
        true => [
            Axis::new(1, SERIES_SIZE[0] as f64),
            Axis::new(rows * columns, SERIES_SIZE[1] as f64 / side),
        ],
        false => [rows, columns].map(|length| {
            Axis::new(length, side.clamp(SMALLEST_SIDE as f64, LARGEST_SIDE as f64) / side)
        }),
    };
    let ([down, across], size, levels) = (axes, axes.map(Axis::size), levels(maps.p_value(), axes));
    let ([top, left], bottom) = (CORNER, CORNER[0] + size[0]);
    let mut canvas =
        Canvas::new([bottom + LEGEND_HEIGHT, left + size[1].max(SCALE_SIZE[1]) + RIGHT_MARGIN]);
    let height_of =
        |level: f64| ((1.0 - (level / scale.top).min(1.0)) * (size[0] - 1) as f64) as usize;
    canvas.paint(CORNER, size, |y, x| {
        match levels[y / down.zoom * across.blocks() + x / across.zoom] {
            level if !is_series || level.is_nan() => scale.colour(level),
            level if y >= height_of(level) => {
                scale.colour(scale.top * (1.0 - y as f64 / size[0] as f64))
            }
            _ => PAPER,
        }
    });

    let names = Vec::from_iter(maps.axes());
    let (names, ticks_down) = match is_series {
        true => (
            ["p-value", if rows == 1 { names[names.len() - 1] } else { "cell" }],
            Vec::from_iter(scale.decades().map(|(level, label)| (height_of(level), label))),
        ),
        false => ([names[0], names[1]], down.ticks().collect()),
    };
    canvas.write([top / 2, left - 8], Alignment::Right, INK, names[0]);
    for (y, label) in ticks_down {
        canvas.paint([top + y, left - 5], [1, 5], |_, _| INK);
        canvas.write([top + y, left - 8], Alignment::Right, INK, &label);
    }
    draw_ticks(&mut canvas, bottom, across.ticks());
    canvas.write([bottom + 30, left + size[1] / 2], Alignment::Center, INK, names[1]);
    for (number, Object { peak, p_value, .. }) in (1..).zip(objects).take(RINGS) {
        let [row, column] = [peak[0], peak.get(1).copied().unwrap_or(0)];
        let [y, x] = match is_series {
            true => [height_of(-p_value.log10()), across.place(row + column)],
            false => [down.place(row), across.place(column)],
        };
        let diameter = RING_DIAMETER + across.zoom.min(down.zoom).min(2 * RING_DIAMETER);
        canvas.ring([top + y, left + x], diameter, RING);
        canvas.write(
            [top + y, left + x + diameter / 2 + 4],
            Alignment::Left,
            RING,
            &format!("{number}"),
        );
    }
    draw_legend(&mut canvas, bottom + 56, scale, pfa);
    canvas
}

/// Below the line at this `height`.
fn draw_ticks(canvas: &mut Canvas, height: usize, ticks: impl Iterator<Item = (usize, String)>) {
    for (x, label) in ticks {
        canvas.paint([height, CORNER[1] + x], [5, 1], |_, _| INK);
        canvas.write([height + 13, CORNER[1] + x], Alignment::Center, INK, &label);
    }
}

fn draw_legend(canvas: &mut Canvas, top: usize, scale: Scale, pfa: f64) {
    let ([height, width], left) = (SCALE_SIZE, CORNER[1]);
    canvas.write([top + height / 2, left - 8], Alignment::Right, INK, "p-value");
    canvas.paint([top, left], SCALE_SIZE, |_, x| scale.colour(scale.top * x as f64 / width as f64));
    let place =
        |(level, label): (f64, String)| ((level / scale.top * (width - 1) as f64) as usize, label);
    draw_ticks(canvas, top + height, scale.decades().map(place));
    let line = top + 58;
    let flagged = format!("flagged: p <= {}", probability(pfa));
    for (x, colour, label) in [
        (0, DETECTIONS[0], flagged.as_str()),
        (200, NO_SCORE, "no score"),
        (310, RING, "strongest objects"),
    ] {
        match colour {
            RING => canvas.ring([line, left + x + height / 2], height + 1, RING),
            _ => canvas.paint([line - height / 2, left + x], [height; 2], |_, _| colour),
        }
        canvas.write([line, left + x + height + 6], Alignment::Left, INK, label);
    }
}
