//! What a scan tells the user.

use std::io::{self, Write};

use anyhow::Result;
use ces_models::{Field, Scalar};
use mest_core::Estimator;
use mest_detect::{
    Change, Detector, Evaluation, ObjectEvaluation, Preparation, Sensor, Statistic, Status, Window,
};
use mest_io::{Cell, Destination};
use mest_mahalanobis::Group;
use serde::{Serialize, Serializer};
use serde_json::json;

use super::maps::Maps;
use super::objects::Objects;
use crate::estimator_args::or_auto;
use crate::output::{counted, list, number, size, write_table};
use crate::testing::Tested;

const SHOWN_DETECTIONS: usize = 10;

#[derive(Serialize)]
pub struct Report<'a> {
    #[serde(serialize_with = "or_auto")]
    estimator: Option<&'a Estimator>,
    field: Field,
    shape: &'a [usize],
    dim: usize,
    components: Option<usize>,
    window: Option<Window>,
    /// The windows that are combined with the whole scene.
    #[serde(skip_serializing_if = "Option::is_none")]
    combined: Option<&'a [Window]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    change: Option<Change>,
    #[serde(skip)]
    is_clean: bool,
    samples: usize,
    #[serde(rename = "statistic")]
    statistic_name: serde_json::Value,
    #[serde(skip)]
    statistic: Option<Statistic>,
    signatures: usize,
    #[serde(flatten)]
    tested: Tested<'a>,
    scored: usize,
    skipped: Skipped,
    #[serde(flatten)]
    truth: Option<Truth>,
    /// Their `rows` are pixels in raster order.
    groups: &'a [Group],
    objects: &'a Objects<'a>,
    detections: Detections<'a>,
}

#[derive(Serialize)]
pub struct Truth {
    #[serde(flatten)]
    pub by_pixel: Evaluation,
    pub by_object: ObjectEvaluation,
}

#[derive(Serialize)]
struct Skipped {
    masked: usize,
    missing: usize,
    fill: usize,
    unfitted: usize,
}

struct Detections<'a> {
    maps: &'a Maps,
    pixels: &'a [usize],
}

/// Positions count from 0, as they do in the saved maps.
#[derive(Serialize)]
struct Detection {
    row: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    column: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    signature: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    date: Option<usize>,
    score: f64,
    p_value: f64,
}

impl Detections<'_> {
    fn iter(&self) -> impl Iterator<Item = Detection> {
        let (maps, scene) = (self.maps, self.maps.scene_shape());
        let (columns, depth) = (scene.get(1), maps.shape.get(scene.len()));
        self.pixels.iter().map(move |&at| {
            let pixel = at / depth.unwrap_or(&1);
            let index = |name| maps.index(at).filter(|_| maps.index_name() == Some(name));
            Detection {
                row: pixel / columns.unwrap_or(&1),
                column: columns.map(|columns| pixel % columns),
                signature: depth.map(|depth| at % depth).or(index("signature")),
                date: index("date"),
                score: maps.score()[at],
                p_value: maps.p_value()[at],
            }
        })
    }

    fn header(&self) -> impl Iterator<Item = &'static str> {
        self.maps.axes().chain(self.maps.index_name()).chain(["score", "p_value"])
    }
}

impl Detection {
    fn indices(&self) -> impl Iterator<Item = usize> {
        [Some(self.row), self.column, self.signature, self.date].into_iter().flatten()
    }
}

impl Serialize for Detections<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

impl<'a> Report<'a> {
    pub fn new<T: Scalar>(
        detector: &'a Detector<T>,
        (preparation, is_clean): (&'a Preparation<T>, bool),
        tested: Tested<'a>,
        detections: &'a [usize],
        objects: &'a Objects<'a>,
        truth: Option<Truth>,
    ) -> Self {
        let (maps, combined) = (objects.maps, preparation.combined());
        let count = |status: Status| maps.counts[status as usize];
        Self {
            estimator: (combined.is_none() && detector.change.is_none())
                .then_some(&detector.estimator),
            field: T::FIELD,
            shape: maps.scene_shape(),
            dim: preparation.dim(),
            components: detector.components,
            window: detector.window,
            combined: combined.map(|own| own.0),
            change: preparation.change(),
            is_clean,
            groups: &tested.findings.groups,
            samples: preparation.samples(),
            statistic_name: match &detector.target {
                Some(target) => json!(target.statistic),
                None => json!(if detector.change.is_some() { "change" } else { "mahalanobis" }),
            },
            statistic: detector.target.as_ref().map(|target| target.statistic),
            signatures: preparation.signatures(),
            tested,
            scored: count(Status::Scored),
            skipped: Skipped {
                masked: count(Status::Masked),
                missing: count(Status::Missing),
                fill: count(Status::Fill),
                unfitted: count(Status::Unfitted),
            },
            truth,
            objects,
            detections: Detections { maps, pixels: detections },
        }
    }

    pub fn cell_name(&self) -> &'static str {
        if self.shape.len() > 1 { "pixel" } else { "cell" }
    }

    pub fn save_detections(&self, destination: &Destination) -> Result<()> {
        Ok(destination.write_table(self.detections.header(), |table| {
            self.detections.iter().try_for_each(|found| {
                table.row(
                    found
                        .indices()
                        .map(Cell::from)
                        .chain([found.score, found.p_value].map(Cell::from)),
                )
            })
        })?)
    }

    fn size(&self, widths: &[usize]) -> String {
        size(&widths[..self.shape.len()])
    }

    fn write_background(&self, out: &mut dyn Write) -> io::Result<()> {
        let windows = self.combined.unwrap_or_default();
        let background = match self.window {
            Some(Window { outer, guard }) => {
                format!(
                    "a window of {} without a guard of {}",
                    self.size(&outer),
                    self.size(&guard)
                )
            }
            None if self.is_clean => "the clean data".into(),
            None => "the whole scene".into(),
        };
        write!(out, "background  {background}: {}", counted(self.samples, "sample"))?;
        match windows {
            [] => writeln!(out)?,
            _ => writeln!(
                out,
                ", with windows of {}",
                list(windows.iter().map(|own| self.size(&own.outer)), 5)
            )?,
        }
        writeln!(
            out,
            "estimator   {}",
            self.estimator.map_or("auto".into(), |own| own.method.to_string())
        )?;
        match self.statistic {
            None if windows.is_empty() => writeln!(out, "score       squared distance (RX)")?,
            None => writeln!(out, "score       the geometric mean of those squared distances")?,
            Some(statistic) => {
                writeln!(out, "score       {statistic}, {}", counted(self.signatures, "signature"))?
            }
        }
        Ok(())
    }

    fn write_change(&self, change: &Change, out: &mut dyn Write) -> io::Result<()> {
        let (sensor, score) = match (change.sensor, self.field) {
            (Some(Sensor::Optical), _) => {
                ("optical", "the differences of their canonical variates")
            }
            (_, Field::Real) => ("SAR", "the differences of their mean logarithms"),
            (_, Field::Complex) => ("SAR", "the differences of their shapes and powers"),
        };
        writeln!(out, "dates       {}, {sensor}", change.dates)?;
        match change.window.filter(|_| self.samples > 1) {
            Some(window) => {
                writeln!(out, "score       {score}, in a window of {}", self.size(&window))
            }
            None => writeln!(out, "score       {score}"),
        }
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let variables =
            counted(self.dim, if self.components.is_some() { "component" } else { "variable" });
        writeln!(
            out,
            "scene       {} {}s, {variables}, {}",
            self.size(self.shape),
            self.cell_name(),
            self.field
        )?;
        match &self.change {
            Some(change) => self.write_change(change, out)?,
            None => self.write_background(out)?,
        }
        let each = self.objects.maps.shape.get(self.shape.len());
        self.tested.write(
            out,
            self.scored * each.unwrap_or(&1),
            each.map_or(self.cell_name(), |_| "score"),
        )?;
        writeln!(out, ", in {}", counted(self.objects.found.len(), "object"))?;
        for group in self.groups {
            writeln!(out, "group       {} of them lie beyond a gap", group.rows.len())?;
        }
        self.truth.iter().try_for_each(|truth| truth.write(out))?;
        writeln!(out)?;
        self.tested.write_self_check(out, self.cell_name())?;
        let found = self.detections.pixels.len();
        if found == 0 {
            return Ok(());
        }
        let mut rows = vec![self.detections.header().map(str::to_owned).collect()];
        rows.extend(self.detections.iter().take(SHOWN_DETECTIONS).map(|found| {
            let values = [number(found.score), format!("{:.1e}", found.p_value)];
            found.indices().map(|index| index.to_string()).chain(values).collect()
        }));
        writeln!(out)?;
        write_table(out, &rows)?;
        let more = if found > SHOWN_DETECTIONS {
            " --detections OUT.csv or --json lists them all."
        } else {
            ""
        };
        writeln!(out, "\nPositions count from 0.{more}")
    }
}

impl Truth {
    fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let Evaluation {
            auc, targets, detected, background, false_alarms, false_alarm_rate, ..
        } = self.by_pixel;
        writeln!(out, "targets     {detected} of {targets} detected, AUC {auc:.4}")?;
        writeln!(
            out,
            "false       {false_alarms} of {background} flagged, a rate of {false_alarm_rate:.2e}"
        )?;
        let ObjectEvaluation { targets, detected, ref ranks, false_alarms, .. } = self.by_object;
        write!(out, "by object   {detected} of {targets} detected, and {false_alarms} false")?;
        match ranks.is_empty() {
            true => writeln!(out),
            false => {
                writeln!(out, "; the targets rank {}", list(ranks.iter().map(usize::to_string), 10))
            }
        }
    }
}
