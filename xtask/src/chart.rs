//! Theory over simulation, as SVG.

use std::ops::Range;

use anyhow::Result;
use mest_sim::Estimate;
use plotters::coord::ranged1d::{AsRangedCoord, ValueFormatter};
use plotters::prelude::*;

/// Large, because plotters rounds every coordinate to a whole pixel.
const SIZE: (u32, u32) = (2000, 1200);
const LEGEND_WIDTH: u32 = 480;
const FONT: (&str, u32) = ("sans-serif", 40);
const LINE_WIDTH: u32 = 4;
const MARKER_RADIUS: u32 = 8;

/// Okabe and Ito's colours, which stay distinct under colour blindness.
const COLOURS: [RGBColor; 5] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(60, 60, 60),
];

pub struct Chart {
    pub title: String,
    pub x_label: &'static str,
    pub y_label: &'static str,
    /// Whether both axes are logarithmic.
    pub logarithmic: bool,
    pub series: Vec<Series>,
}

/// Simulated points, a theoretical curve, or both.
#[derive(Default)]
pub struct Series {
    pub name: String,
    pub points: Vec<(f64, Estimate)>,
    pub curve: Vec<(f64, f64)>,
}

impl Chart {
    /// The simulated points of the series that have any, which share their abscissae.
    pub fn table(&self, abscissa: &str) -> String {
        let simulated: Vec<&Series> =
            self.series.iter().filter(|series| !series.points.is_empty()).collect();
        let header: Vec<&str> = [abscissa]
            .into_iter()
            .chain(simulated.iter().map(|series| series.name.as_str()))
            .collect();
        let rows = simulated[0].points.iter().enumerate().map(|(row, (x, _))| {
            [x.to_string()]
                .into_iter()
                .chain(simulated.iter().map(|series| series.points[row].1.to_string()))
                .collect()
        });
        crate::markdown::table(&header, rows)
    }

    pub fn svg(&self) -> Result<String> {
        let all = || {
            self.series.iter().flat_map(|series| {
                series.points.iter().map(|&(x, y)| (x, y.value)).chain(series.curve.iter().copied())
            })
        };
        let (xs, ys) = (span(all().map(|at| at.0)), span(all().map(|at| at.1)));
        let mut svg = String::new();
        if self.logarithmic {
            let axis = |span: Range<f64>| {
                let span = span.start / 1.2..span.end * 1.2;
                let round = (-5..6)
                    .flat_map(|power| [1.0, 2.0, 5.0].map(|digit| digit * 10f64.powi(power)));
                let ticks = round.filter(|tick| span.contains(tick)).collect();
                LogCoord::from(span.log_scale()).with_key_points(ticks)
            };
            self.draw(&mut svg, axis(xs), axis(ys))?;
        } else {
            self.draw(&mut svg, xs, 0.0..ys.end * 1.05)?;
        }
        Ok(svg)
    }

    fn draw<Axis>(&self, svg: &mut String, xs: Axis, ys: Axis) -> Result<()>
    where
        Axis: AsRangedCoord<Value = f64, CoordDescType: ValueFormatter<f64>>,
    {
        let canvas = SVGBackend::with_string(svg, SIZE).into_drawing_area();
        canvas.fill(&WHITE)?;
        let (plot, legend) = canvas
            .margin(24, 0, 0, 0)
            .titled(&self.title, (FONT.0, 48))?
            .split_horizontally(SIZE.0 - LEGEND_WIDTH);
        let mut chart = ChartBuilder::on(&plot)
            .margin(24)
            .x_label_area_size(110)
            .y_label_area_size(170)
            .build_cartesian_2d(xs, ys)?;
        let label = |&tick: &f64| (tick as f32).to_string();
        chart
            .configure_mesh()
            .x_desc(self.x_label)
            .y_desc(self.y_label)
            .x_label_formatter(&label)
            .y_label_formatter(&label)
            .label_style(FONT)
            .light_line_style(TRANSPARENT)
            .bold_line_style(BLACK.mix(0.1).stroke_width(2))
            .draw()?;

        let floor = chart.y_range().start;
        for ((series, colour), row) in self.series.iter().zip(COLOURS).zip(1..) {
            let (line, marker, height) =
                (colour.stroke_width(LINE_WIDTH), colour.filled(), 64 * row);
            if !series.curve.is_empty() {
                chart.draw_series(LineSeries::new(series.curve.iter().copied(), line))?;
                legend.draw(&PathElement::new([(0, height), (60, height)], line))?;
            }
            if !series.points.is_empty() {
                chart.draw_series(series.points.iter().map(|&(x, y)| {
                    let [low, high] =
                        [-2.0, 2.0].map(|errors| (y.value + errors * y.standard_error).max(floor));
                    ErrorBar::new_vertical(
                        x,
                        low,
                        y.value,
                        high,
                        marker.stroke_width(3),
                        2 * MARKER_RADIUS,
                    )
                }))?;
                legend.draw(&Circle::new((30, height), MARKER_RADIUS, marker))?;
            }
            legend.draw(&Text::new(series.name.as_str(), (76, height - 12), FONT))?;
        }
        Ok(canvas.present()?)
    }
}

fn span(values: impl Iterator<Item = f64>) -> Range<f64> {
    values.fold(f64::INFINITY..f64::NEG_INFINITY, |span, value| {
        span.start.min(value)..span.end.max(value)
    })
}
