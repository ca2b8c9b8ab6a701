//! Charts that plotters draws: as shapes in an SVG, or on a canvas for a PNG.

use std::convert::Infallible;

use anyhow::Result;
use embedded_graphics::geometry::OriginDimensions;
use embedded_graphics::text::Alignment;
use mest_io::{Destination, OutputFormat};
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters_backend::text_anchor::{HPos, VPos};
use plotters_backend::{BackendColor, BackendCoord, BackendTextStyle, DrawingErrorKind};

use super::canvas::{Canvas, INK, LETTER};

pub trait Backend: DrawingBackend<ErrorType: 'static> {}
impl<B: DrawingBackend<ErrorType: 'static>> Backend for B {}

pub trait Chart {
    /// The width and the height.
    fn size(&self) -> (u32, u32);

    fn draw<B: Backend>(&self, area: &DrawingArea<B, Shift>) -> Result<()>;

    fn save(&self, destination: &Destination) -> Result<()> {
        let size = self.size();
        if destination.format() == Some(OutputFormat::Png) {
            let mut canvas = Canvas::new([size.1 as usize, size.0 as usize]);
            self.draw(&(&mut canvas).into_drawing_area())?;
            return canvas.save(destination);
        }
        let mut svg = String::new();
        let area = SVGBackend::with_string(&mut svg, size).into_drawing_area();
        area.fill(&WHITE)?;
        self.draw(&area)?;
        area.present()?;
        drop(area);
        Ok(destination.write_with(|out| out.write_all(svg.as_bytes()))?)
    }
}

type Drawn<T = ()> = Result<T, DrawingErrorKind<Infallible>>;

/// The canvas's font lacks these signs.
fn in_latin(text: &str) -> String {
    text.replace('≤', "<=").replace('–', "-")
}

impl DrawingBackend for &mut Canvas {
    type ErrorType = Infallible;

    fn get_size(&self) -> (u32, u32) {
        self.size().into()
    }

    fn ensure_prepared(&mut self) -> Drawn {
        Ok(())
    }

    fn present(&mut self) -> Drawn {
        Ok(())
    }

    fn draw_pixel(
        &mut self,
        point: BackendCoord,
        BackendColor { alpha, rgb }: BackendColor,
    ) -> Drawn {
        for (old, new) in self.pixel(point).into_iter().flatten().zip(<[u8; 3]>::from(rgb)) {
            *old = (f64::from(*old) + alpha * (f64::from(new) - f64::from(*old))).round() as u8;
        }
        Ok(())
    }

    fn estimate_text_size<S: BackendTextStyle>(&self, text: &str, _: &S) -> Drawn<(u32, u32)> {
        Ok(((LETTER[1] * in_latin(text).chars().count()) as u32, LETTER[0] as u32))
    }

    fn draw_text<S: BackendTextStyle>(
        &mut self,
        text: &str,
        style: &S,
        (left, top): BackendCoord,
    ) -> Drawn {
        let (width, height) = self.estimate_text_size(text, style)?;
        let mut letters = Canvas::new([height as usize, width.max(1) as usize]);
        letters.write([height as usize / 2, 0], Alignment::Left, INK, &in_latin(text));
        let (width, height, anchor) = (width as i32, height as i32, style.anchor());
        let across = match anchor.h_pos {
            HPos::Left => 0,
            HPos::Center => width / 2,
            HPos::Right => width,
        };
        let down = match anchor.v_pos {
            VPos::Top => 0,
            VPos::Center => height / 2,
            VPos::Bottom => height,
        };
        for (x, y) in (0..height).flat_map(|y| (0..width).map(move |x| (x, y))) {
            if letters.pixel((x, y)).is_some_and(|own| *own == INK) {
                let (x, y) = style.transform().transform(x - across, y - down);
                self.draw_pixel((left + x, top + y), style.color())?;
            }
        }
        Ok(())
    }
}
