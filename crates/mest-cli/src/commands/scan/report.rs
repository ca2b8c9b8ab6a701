//! What a scan tells the user.

use std::io::{self, Write};

use anyhow::Result;
use ces_models::{Field, Scalar};
use mest_core::Estimator;
use mest_detect::{Detector, Evaluation, Preparation, Statistic, Status, Window};
use mest_io::{Cell, Destination};
use serde::{Serialize, Serializer};

use super::maps::Maps;
use crate::output::{counted, number, write_table};
use crate::testing::Tested;

const SHOWN_DETECTIONS: usize = 10;

#[derive(Serialize)]
pub struct Report<'a> {
    estimator: &'a Estimator,
    field: Field,
    shape: &'a [usize],
    dim: usize,
    components: Option<usize>,
    window: Option<Window>,
    samples: usize,
    #[serde(serialize_with = "statistic_name")]
    statistic: Option<Statistic>,
    signatures: usize,
    #[serde(flatten)]
    tested: Tested<'a>,
    scored: usize,
    skipped: Skipped,
    #[serde(flatten)]
    evaluation: Option<Evaluation>,
    detections: Detections<'a>,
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
    score: f64,
    p_value: f64,
}

fn statistic_name<S: Serializer>(
    statistic: &Option<Statistic>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    match statistic {
        Some(statistic) => statistic.serialize(serializer),
        None => serializer.serialize_str("mahalanobis"),
    }
}

impl Detections<'_> {
    fn iter(&self) -> impl Iterator<Item = Detection> {
        let (maps, columns) = (self.maps, self.maps.shape.get(1));
        self.pixels.iter().map(move |&pixel| Detection {
            row: pixel / columns.unwrap_or(&1),
            column: columns.map(|columns| pixel % columns),
            signature: maps.signature().map(|best| best[pixel] as usize),
            score: maps.score()[pixel],
            p_value: maps.p_value()[pixel],
        })
    }

    fn header(&self) -> impl Iterator<Item = &'static str> {
        let column = self.maps.shape.get(1).map(|_| "column");
        let signature = self.maps.signature().map(|_| "signature");
        [Some("row"), column, signature, Some("score"), Some("p_value")].into_iter().flatten()
    }
}

impl Detection {
    fn indices(&self) -> impl Iterator<Item = usize> {
        [Some(self.row), self.column, self.signature].into_iter().flatten()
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
        preparation: &Preparation<T>,
        tested: Tested<'a>,
        maps: &'a Maps,
        detections: &'a [usize],
        evaluation: Option<Evaluation>,
    ) -> Self {
        let count = |status: Status| maps.counts[status as usize];
        Self {
            estimator: &detector.estimator,
            field: T::FIELD,
            shape: &maps.shape,
            dim: preparation.dim(),
            components: detector.components,
            window: detector.window,
            samples: preparation.samples(),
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
            evaluation,
            detections: Detections { maps, pixels: detections },
        }
    }

    pub fn cell_name(&self) -> &'static str {
        if self.shape.len() > 1 { "pixel" } else { "cell" }
    }

    pub fn save_detections(&self, destination: &Destination) -> Result<()> {
        Ok(destination.write_csv(|csv| {
            csv.row(self.detections.header().map(Cell::Text))?;
            self.detections.iter().try_for_each(|found| {
                csv.row(
                    found
                        .indices()
                        .map(Cell::from)
                        .chain([found.score, found.p_value].map(Cell::from)),
                )
            })
        })?)
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let size = |widths: &[usize]| {
            widths[..self.shape.len()].iter().map(usize::to_string).collect::<Vec<_>>().join(" × ")
        };
        let variables =
            counted(self.dim, if self.components.is_some() { "component" } else { "variable" });
        writeln!(
            out,
            "scene       {} {}s, {variables}, {}",
            size(self.shape),
            self.cell_name(),
            self.field
        )?;
        let background = self.window.map_or("the whole scene".into(), |window| {
            format!(
                "a window of {} without a guard of {}",
                size(&window.outer),
                size(&window.guard)
            )
        });
        writeln!(out, "background  {background}: {}", counted(self.samples, "sample"))?;
        writeln!(out, "estimator   {}", self.estimator.method)?;
        match self.statistic {
            None => writeln!(out, "score       squared distance (RX)")?,
            Some(statistic) => {
                writeln!(out, "score       {statistic}, {}", counted(self.signatures, "signature"))?
            }
        }
        self.tested.write(out, self.scored, self.cell_name())?;
        writeln!(out)?;
        if let Some(Evaluation {
            auc,
            targets,
            detected,
            background,
            false_alarms,
            false_alarm_rate,
            ..
        }) = self.evaluation
        {
            writeln!(out, "targets     {detected} of {targets} detected, AUC {auc:.4}")?;
            writeln!(
                out,
                "false       {false_alarms} of {background} flagged, a rate of {false_alarm_rate:.2e}"
            )?;
        }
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
