//! The distances with their threshold, beside a Q–Q plot against the null law.

use std::collections::HashSet;
use std::ops::Range;

use anyhow::Result;
use mest_mahalanobis::{Findings, Report};
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::input::data::Input;
use crate::output::{counted, printable};
use crate::pictures::chart::{Backend, Chart};

const SIZE: (u32, u32) = (1100, 460);
const FIRST_PANEL_WIDTH: u32 = 640;
const ORDINARY: RGBColor = RGBColor(0, 114, 178);
pub const FLAGGED: RGBColor = RGBColor(213, 94, 0);
const GUIDE: RGBColor = RGBColor(90, 90, 90);
pub const FONT: &str = "sans-serif";
const QUANTILE_POINTS: usize = 600;
const LABELLED_ROWS: usize = 12;
pub const LABEL_LENGTH: usize = 24;
/// A label's width for each character, and its height, in pixels.
const CHARACTER: (i32, i32) = (7, 12);

pub struct Plot<'a> {
    input: &'a Input,
    report: &'a Report,
    /// Expected distances, each with its row, the farthest first.
    pairs: Vec<(f64, usize)>,
    is_dated: bool,
    /// The decimal logarithms of the distances in view. Others, such as infinite ones, sit on its edge.
    heights: Range<f64>,
}

impl<'a> Plot<'a> {
    /// For rows that `are_in_time` it is a control chart, with their dates on its axis.
    pub fn new(input: &'a Input, report: &'a Report, are_in_time: bool) -> Self {
        let pairs = report.null_law.quantile_pairs(&report.squared_distances, QUANTILE_POINTS);
        let finite = report
            .squared_distances
            .iter()
            .chain([&report.threshold])
            .map(|distance| distance.log10());
        let Range { start, end } = padded(finite);
        // A row at the very centre would squeeze all others into a corner.
        let lowest =
            pairs.last().map_or(start, |(expected, _)| expected.log10() - 1.0).min(end - 1.0);
        let is_dated = are_in_time && input.row_name(0).is_some();
        Self { input, report, pairs, is_dated, heights: start.max(lowest)..end }
    }
}

impl Chart for Plot<'_> {
    fn size(&self) -> (u32, u32) {
        SIZE
    }

    fn draw<B: Backend>(&self, area: &DrawingArea<B, Shift>) -> Result<()> {
        let (left, right) = area.split_horizontally(FIRST_PANEL_WIDTH);
        self.distances(&left, self.input, &self.pairs)?;
        self.quantiles(&right, &self.pairs, &self.report.law_name())
    }
}

/// The span of the finite `values`, with a margin.
fn padded(values: impl Iterator<Item = f64>) -> Range<f64> {
    let spans = values.filter(|value| value.is_finite()).map(|value| (value, value));
    let (low, high) = spans.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or((0.0, 1.0));
    let margin = 0.05 * (high - low).max(1.0);
    low - margin..high + margin
}

/// A logarithmic axis over these decimal logarithms.
fn axis(logarithms: &Range<f64>) -> LogCoord<f64> {
    (power(logarithms.start)..power(logarithms.end)).log_scale().into()
}

fn power(logarithm: f64) -> f64 {
    10.0_f64.powf(logarithm.clamp(-100.0, 100.0))
}

fn tick(value: &f64) -> String {
    let short = format!("{value:.0e}");
    if (1e-3..1e5).contains(value) { short.parse().unwrap_or(*value).to_string() } else { short }
}

fn panel<'a, 'b, B: Backend>(
    area: &'a DrawingArea<B, Shift>,
    title: &str,
) -> ChartBuilder<'a, 'b, B> {
    let mut builder = ChartBuilder::on(area);
    builder
        .caption(title, (FONT, 19))
        .margin(12)
        .margin_right(24)
        .x_label_area_size(40)
        .y_label_area_size(58);
    builder
}

impl Plot<'_> {
    fn height(&self, distance: f64) -> f64 {
        power(distance.log10().clamp(self.heights.start, self.heights.end))
    }

    fn is_flagged(&self, row: usize) -> bool {
        self.report.p_values[row] <= self.report.cutoff
    }

    fn marker(&self, x: f64, row: usize) -> Circle<(f64, f64), i32> {
        let (size, colour) = if self.is_flagged(row) { (3, FLAGGED) } else { (2, ORDINARY) };
        Circle::new((x, self.height(self.report.squared_distances[row])), size, colour.filled())
    }

    fn threshold(&self, across: Range<f64>) -> PathElement<(f64, f64)> {
        PathElement::new(
            [across.start, across.end].map(|x| (x, self.height(self.report.threshold))),
            FLAGGED,
        )
    }

    fn distances(
        &self,
        area: &DrawingArea<impl Backend, Shift>,
        input: &Input,
        farthest_first: &[(f64, usize)],
    ) -> Result<()> {
        let Report { squared_distances, findings: Findings { outliers, threshold, .. }, .. } =
            self.report;
        let across = 0.0..squared_distances.len() as f64 + 1.0;
        let title =
            format!("{} beyond the threshold of {threshold:.1}", counted(outliers.len(), "row"));
        let mut chart =
            panel(area, &title).build_cartesian_2d(across.clone(), axis(&self.heights))?;
        chart
            .configure_mesh()
            .disable_mesh()
            .label_style((FONT, 15))
            .x_labels(if self.is_dated { 5 } else { 11 })
            .x_label_formatter(&|row| match input.row_name((*row as usize).saturating_sub(1)) {
                _ if row.fract() != 0.0 => String::new(),
                Some(date) if self.is_dated => printable(date).chars().take(LABEL_LENGTH).collect(),
                _ => format!("{row:.0}"),
            })
            .y_label_formatter(&tick)
            .x_desc(if self.is_dated { "time" } else { "row" })
            .y_desc("squared distance")
            .draw()?;
        let pixel = |row: usize| {
            chart.backend_coord(&(row as f64 + 1.0, self.height(squared_distances[row])))
        };
        // One marker for each spot bounds the file's size.
        let mut covered = HashSet::new();
        let rows = (0..squared_distances.len()).filter(|&row| !squared_distances[row].is_nan());
        let visible: Vec<usize> = rows
            .filter(|&row| {
                covered.insert((pixel(row).0 / 3, pixel(row).1 / 3, self.is_flagged(row)))
            })
            .collect();

        let mut taken: Vec<(Range<i32>, i32)> = Vec::new();
        for &(_, row) in
            farthest_first.iter().take(LABELLED_ROWS).filter(|&&(_, row)| self.is_flagged(row))
        {
            let name = input.row_name(row).filter(|name| !name.is_empty());
            let label: String = name
                .map_or_else(|| (row + 1).to_string(), printable)
                .chars()
                .take(LABEL_LENGTH)
                .collect();
            let ((x, y), width) = (pixel(row), CHARACTER.0 * label.chars().count() as i32);
            let left = (x - width / 2).clamp(0, FIRST_PANEL_WIDTH as i32 - width);
            if taken.iter().all(|(span, line)| {
                (line - y).abs() > CHARACTER.1 || left > span.end || left + width < span.start
            }) {
                taken.push((left..left + width, y));
                let style =
                    (FONT, 14).into_text_style(area).pos(Pos::new(HPos::Center, VPos::Bottom));
                area.draw_text(&label, &style, (left + width / 2, y - 3))?;
            }
        }
        chart.draw_series(visible.into_iter().map(|row| self.marker(row as f64 + 1.0, row)))?;
        chart.draw_series([self.threshold(across)])?;
        Ok(())
    }

    fn quantiles(
        &self,
        area: &DrawingArea<impl Backend, Shift>,
        pairs: &[(f64, usize)],
        law: &str,
    ) -> Result<()> {
        let expected = padded(pairs.iter().map(|(expected, _)| expected.log10()));
        let title = format!("Q–Q plot against the null law ({law})");
        let mut chart =
            panel(area, &title).build_cartesian_2d(axis(&expected), axis(&self.heights))?;
        chart
            .configure_mesh()
            .disable_mesh()
            .label_style((FONT, 15))
            .x_labels(6)
            .x_label_formatter(&tick)
            .y_label_formatter(&tick)
            .x_desc("expected squared distance")
            .y_desc("squared distance")
            .draw()?;
        let diagonal = [expected.start.max(self.heights.start), expected.end.min(self.heights.end)];
        let diagonal =
            (diagonal[0] < diagonal[1]).then(|| diagonal.map(|at| (power(at), power(at))));
        chart.draw_series(diagonal.map(|ends| PathElement::new(ends, GUIDE)))?;
        chart.draw_series([self.threshold(power(expected.start)..power(expected.end))])?;
        chart.draw_series(pairs.iter().map(|&(x, row)| {
            self.marker(power(x.log10().clamp(expected.start, expected.end)), row)
        }))?;
        Ok(())
    }
}
