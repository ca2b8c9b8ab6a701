//! A picture of the cells' p-values, in the rows that have the smallest.

use anyhow::Result;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::plot::{FLAGGED, FONT, LABEL_LENGTH};
use crate::input::data::Input;
use crate::output::printable;

const SHOWN_ROWS: usize = 50;
const SHOWN_COLUMNS: usize = 100;
/// In pixels.
const CELL: i32 = 16;
const MARGIN: i32 = 190;
const TITLE_HEIGHT: i32 = 30;
const LEAST_WIDTH: i32 = 620;
const ORDINARY: RGBColor = RGBColor(226, 234, 240);
/// The colour is full at this many decades below the rate.
const DECADES: f64 = 3.0;

/// An SVG document.
pub fn draw(input: &Input, p_values: &[f64], pfa: f64) -> Result<String> {
    let names = input.column_names();
    let (dim, count) = (names.len(), p_values.len() / names.len());
    let least =
        |cells: &mut dyn Iterator<Item = &f64>| cells.copied().fold(f64::INFINITY, f64::min);
    let rows =
        smallest((0..count).map(|row| least(&mut p_values[row * dim..][..dim].iter())), SHOWN_ROWS);
    let columns = (0..dim).map(|column| least(&mut p_values[column..].iter().step_by(dim)));
    let columns = smallest(columns, SHOWN_COLUMNS);

    let place = |index: usize| MARGIN + CELL * index as i32;
    let size =
        ((place(columns.len()) + CELL).max(LEAST_WIDTH), TITLE_HEIGHT + place(rows.len()) + CELL);
    let short = |text: &str| String::from_iter(printable(text).chars().take(LABEL_LENGTH));
    let mut svg = String::new();
    {
        let canvas =
            SVGBackend::with_string(&mut svg, (size.0 as u32, size.1 as u32)).into_drawing_area();
        canvas.fill(&WHITE)?;
        let title = format!(
            "Cells with p ≤ {pfa} in {} of {count} rows; missing ones are white",
            rows.len()
        );
        let area = canvas.titled(&title, (FONT, 17))?;
        let label = |across| (FONT, 14).into_text_style(&area).pos(Pos::new(across, VPos::Center));
        for (index, &column) in columns.iter().enumerate() {
            let upright = label(HPos::Left).transform(FontTransform::Rotate270);
            area.draw_text(
                &short(&names[column]),
                &upright,
                (place(index) + CELL / 2, MARGIN - 5),
            )?;
        }
        for (line, &row) in rows.iter().enumerate() {
            area.draw_text(
                &short(&input.describe_row(row)),
                &label(HPos::Right),
                (MARGIN - 5, place(line) + CELL / 2),
            )?;
            for (index, &column) in columns.iter().enumerate() {
                let colour = match p_values[row * dim + column] {
                    p if p <= pfa => {
                        FLAGGED.mix((0.3 + 0.7 * (pfa / p).log10() / DECADES).min(1.0))
                    }
                    p if p.is_nan() => continue,
                    _ => ORDINARY.to_rgba(),
                };
                let (x, y) = (place(index), place(line));
                area.draw(&Rectangle::new(
                    [(x, y), (x + CELL - 1, y + CELL - 1)],
                    colour.filled(),
                ))?;
            }
        }
        canvas.present()?;
    }
    Ok(svg)
}

/// The positions of the `most` smallest values, in ascending order.
fn smallest(values: impl Iterator<Item = f64>, most: usize) -> Vec<usize> {
    let mut ranked = Vec::from_iter(values.zip(0..));
    ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut positions = Vec::from_iter(ranked.iter().take(most).map(|own| own.1));
    positions.sort_unstable();
    positions
}
