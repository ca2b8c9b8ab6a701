//! The map of p-values as a PNG: the background in greys and the detections in colour, above a
//! scale. A series is drawn as bars.

use std::io::{self, Write};

type Colour = [u8; 3];

/// A small scene is enlarged to about this many pixels, and a large one reduced to at most that.
const SMALLEST_SIDE: usize = 600;
const LARGEST_SIDE: usize = 2048;
const SERIES_SIZE: [usize; 2] = [320, 1200];
const MARGIN: usize = 16;
const SCALE_SIZE: [usize; 2] = [14, 420];
/// The scale reaches this many powers of ten below the false-alarm rate.
const DECADES_OF_DETECTIONS: f64 = 4.0;

const PAPER: Colour = [255; 3];
const INK: Colour = [30; 3];
const NO_SCORE: Colour = [70, 110, 170];
const GREYS: [Colour; 2] = [[15; 3], [175; 3]];
const DETECTIONS: [Colour; 3] = [[200, 30, 40], [250, 140, 20], [255, 245, 90]];

/// Glyphs of 3 × 5 dots, one octal digit for each row.
const DIGITS: [u16; 10] =
    [0o75557, 0o26227, 0o71747, 0o71717, 0o55711, 0o74717, 0o74757, 0o71111, 0o75757, 0o75717];
const DOT: usize = 2;

/// Colours by −log₁₀ p.
#[derive(Clone, Copy)]
struct Scale {
    threshold: f64,
    top: f64,
}

impl Scale {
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

struct Canvas {
    width: usize,
    pixels: Vec<Colour>,
}

impl Canvas {
    fn paint(
        &mut self,
        [top, left]: [usize; 2],
        [height, width]: [usize; 2],
        colour: impl Fn(usize, usize) -> Colour,
    ) {
        for (y, line) in self.pixels.chunks_exact_mut(self.width).skip(top).take(height).enumerate()
        {
            for (x, pixel) in line.iter_mut().skip(left).take(width).enumerate() {
                *pixel = colour(y, x);
            }
        }
    }

    fn write_centred(&mut self, [top, centre]: [usize; 2], text: &str) {
        let left = centre.saturating_sub(text.len() * 2 * DOT);
        for (index, character) in text.bytes().enumerate() {
            let glyph = match character {
                b'0'..=b'9' => DIGITS[usize::from(character - b'0')],
                b'e' => 0o25743,
                b'p' => 0o65644,
                b'=' => 0o07070,
                _ => 0o00700,
            };
            self.paint([top, left + index * 4 * DOT], [5 * DOT, 3 * DOT], |y, x| {
                if glyph >> (14 - y / DOT * 3 - x / DOT) & 1 == 1 { INK } else { PAPER }
            });
        }
    }

    fn draw_scale(&mut self, top: usize, scale: Scale) {
        let [height, width] = SCALE_SIZE;
        self.paint([top, MARGIN], SCALE_SIZE, |_, x| {
            scale.colour(scale.top * x as f64 / width as f64)
        });
        for decade in (0..=scale.top as usize).step_by((scale.top / 8.0).ceil() as usize) {
            let x = MARGIN + (decade as f64 / scale.top * (width - 1) as f64) as usize;
            self.paint([top + height, x], [4, 1], |_, _| INK);
            let label = if decade == 0 { "p=1".into() } else { format!("1e-{decade}") };
            self.write_centred([top + height + 7, x], &label);
        }
    }
}

/// The levels of blocks of `step` × `step` pixels, each from its smallest p-value, so that no
/// detection is lost; and the blocks in a row.
fn levels(p_value: &[f64], [rows, columns]: [usize; 2], step: usize) -> (Vec<f64>, usize) {
    let width = columns.div_ceil(step);
    let mut least = vec![f64::NAN; rows.div_ceil(step) * width];
    for (row, line) in p_value.chunks_exact(columns).enumerate() {
        for (least, block) in least[row / step * width..].iter_mut().zip(line.chunks(step)) {
            *least = block.iter().copied().fold(*least, f64::min);
        }
    }
    (least.into_iter().map(|p| -p.log10()).collect(), width)
}

pub fn draw(p_value: &[f64], shape: [usize; 2], pfa: f64, out: &mut dyn Write) -> io::Result<()> {
    let threshold = -pfa.log10();
    let scale = Scale { threshold, top: threshold.ceil() + DECADES_OF_DETECTIONS };
    let (is_series, side) = (shape.contains(&1), shape[0].max(shape[1]));
    let (largest, smallest) =
        if is_series { (SERIES_SIZE[1], SERIES_SIZE[1]) } else { (LARGEST_SIDE, SMALLEST_SIDE) };
    let (levels, columns) = levels(p_value, shape, side.div_ceil(largest));
    let zoom = (smallest / side).max(1);
    let size = if is_series {
        [SERIES_SIZE[0], levels.len() * zoom]
    } else {
        [levels.len() / columns * zoom, columns * zoom]
    };

    let (height, width) =
        (size[0] + SCALE_SIZE[0] + 4 * MARGIN, size[1].max(SCALE_SIZE[1]) + 2 * MARGIN);
    let mut canvas = Canvas { width, pixels: vec![PAPER; height * width] };
    canvas.paint([MARGIN; 2], size, |y, x| {
        if !is_series {
            return scale.colour(levels[y / zoom * columns + x / zoom]);
        }
        let (level, reached) =
            (levels[x / zoom], scale.top * (size[0] - 1 - y) as f64 / size[0] as f64);
        if level.is_nan() {
            NO_SCORE
        } else if level >= reached {
            scale.colour(reached)
        } else {
            PAPER
        }
    });
    canvas.draw_scale(size[0] + 2 * MARGIN, scale);

    let mut encoder = png::Encoder::new(out, width as u32, height as u32);
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_compression(png::Compression::Fast);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(canvas.pixels.as_flattened())?;
    Ok(writer.finish()?)
}
