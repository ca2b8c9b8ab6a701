//! Pixels to draw on, and to save.

use std::convert::Infallible;
use std::io::{self, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use embedded_graphics::mono_font::MonoTextStyle;
use embedded_graphics::mono_font::iso_8859_1::FONT_7X13;
use embedded_graphics::pixelcolor::Rgb888;
use embedded_graphics::prelude::*;
use embedded_graphics::primitives::{Circle, PrimitiveStyle};
use embedded_graphics::text::{Alignment, Baseline, Text, TextStyleBuilder};
use mest_io::{Destination, OutputFormat};

pub type Colour = [u8; 3];

/// A character's height and width.
pub const LETTER: [usize; 2] =
    [FONT_7X13.character_size.height as usize, FONT_7X13.character_size.width as usize];

pub const PAPER: Colour = [255; 3];
pub const INK: Colour = [30; 3];

/// Positions are a row and a column.
pub struct Canvas {
    width: usize,
    pixels: Vec<Colour>,
}

fn point([y, x]: [usize; 2]) -> Point {
    Point::new(x as i32, y as i32)
}

fn rgb([red, green, blue]: Colour) -> Rgb888 {
    Rgb888::new(red, green, blue)
}

impl Canvas {
    pub fn new([height, width]: [usize; 2]) -> Self {
        Self { width, pixels: vec![PAPER; height * width] }
    }

    pub fn paint(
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

    /// One line of Latin-1, whose middle is at the height of `place`.
    pub fn write(&mut self, place: [usize; 2], alignment: Alignment, colour: Colour, text: &str) {
        let placing =
            TextStyleBuilder::new().alignment(alignment).baseline(Baseline::Middle).build();
        let letters = MonoTextStyle::new(&FONT_7X13, rgb(colour));
        let Ok(_) = Text::with_text_style(text, point(place), letters, placing).draw(self);
    }

    pub fn ring(&mut self, centre: [usize; 2], diameter: usize, colour: Colour) {
        let circle = Circle::with_center(point(centre), diameter as u32);
        let Ok(()) = circle.into_styled(PrimitiveStyle::with_stroke(rgb(colour), 2)).draw(self);
    }

    /// Nothing outside the canvas.
    pub fn pixel(&mut self, (x, y): (i32, i32)) -> Option<&mut Colour> {
        let is_inside = self.bounding_box().contains(Point::new(x, y));
        is_inside.then(|| &mut self.pixels[y as usize * self.width + x as usize])
    }

    /// As a PNG, or within an SVG if the name asks for that.
    pub fn save(&self, destination: &Destination) -> anyhow::Result<()> {
        let (Size { width, height }, mut png) = (self.size(), Vec::new());
        self.encode(&mut png)?;
        Ok(destination.write_with(|out| match destination.format() {
            Some(OutputFormat::Svg) => {
                let (size, data) = (format!(r#"width="{width}" height="{height}""#), BASE64_STANDARD.encode(png));
                writeln!(out, r#"<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {width} {height}">"#)?;
                writeln!(out, r#"<image {size} href="data:image/png;base64,{data}"/></svg>"#)
            }
            _ => out.write_all(&png),
        })?)
    }

    fn encode(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut encoder = png::Encoder::new(out, self.size().width, self.size().height);
        encoder.set_color(png::ColorType::Rgb);
        encoder.set_compression(png::Compression::Fast);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(self.pixels.as_flattened())?;
        Ok(writer.finish()?)
    }
}

impl OriginDimensions for Canvas {
    fn size(&self) -> Size {
        Size::new(self.width as u32, (self.pixels.len() / self.width) as u32)
    }
}

impl DrawTarget for Canvas {
    type Color = Rgb888;
    type Error = Infallible;

    fn draw_iter<I: IntoIterator<Item = Pixel<Rgb888>>>(
        &mut self,
        pixels: I,
    ) -> Result<(), Infallible> {
        for Pixel(Point { x, y }, colour) in pixels {
            if let Some(pixel) = self.pixel((x, y)) {
                *pixel = [colour.r(), colour.g(), colour.b()];
            }
        }
        Ok(())
    }
}
