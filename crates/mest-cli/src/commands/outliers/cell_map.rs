//! A picture of the cells' p-values, in the rows that have the smallest.

use anyhow::Result;
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::plot::{FLAGGED, FONT, LABEL_LENGTH};
use crate::input::data::Input;
use crate::output::printable;
use crate::pictures::chart::{Backend, Chart};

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

pub struct CellMap<'a> {
    input: &'a Input,
    p_values: &'a [f64],
    pfa: f64,
    /// Those that are shown.
    rows: Vec<usize>,
    columns: Vec<usize>,
}

impl<'a> CellMap<'a> {
    pub fn new(input: &'a Input, p_values: &'a [f64], pfa: f64) -> Self {
        let (count, dim) = (input.dataset.array.rows(), input.dataset.array.columns());
        let least =
            |cells: &mut dyn Iterator<Item = &f64>| cells.copied().fold(f64::INFINITY, f64::min);
        let rows = smallest(
            (0..count).map(|row| least(&mut p_values[row * dim..][..dim].iter())),
            SHOWN_ROWS,
        );
        let columns = (0..dim).map(|column| least(&mut p_values[column..].iter().step_by(dim)));
        let columns = smallest(columns, SHOWN_COLUMNS);

        Self { input, p_values, pfa, rows, columns }
    }
}

fn place(index: usize) -> i32 {
    MARGIN + CELL * index as i32
}

impl Chart for CellMap<'_> {
    fn size(&self) -> (u32, u32) {
        let width = (place(self.columns.len()) + CELL).max(LEAST_WIDTH);
        (width as u32, (TITLE_HEIGHT + place(self.rows.len()) + CELL) as u32)
    }

    fn draw<B: Backend>(&self, canvas: &DrawingArea<B, Shift>) -> Result<()> {
        let (&Self { input, p_values, pfa, ref rows, ref columns }, names) =
            (self, self.input.column_names());
        let (dim, count) = (names.len(), p_values.len() / names.len());
        let short = |text: &str| String::from_iter(printable(text).chars().take(LABEL_LENGTH));
        let title = format!(
            "The {} rarest of {count} rows: cells with p ≤ {pfa}, and missing ones in white",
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
        Ok(())
    }
}

/// The positions of the `most` smallest values, in ascending order.
fn smallest(values: impl Iterator<Item = f64>, most: usize) -> Vec<usize> {
    let mut ranked = Vec::from_iter(values.zip(0..));
    ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut positions = Vec::from_iter(ranked.iter().take(most).map(|own| own.1));
    positions.sort_unstable();
    positions
}
