//! What the rows were tested against, as the report says it.

use std::io::{self, Write};

use mest_core::{Estimator, Screened};
use mest_mahalanobis::{FittedDetector, Report};
use serde::{Serialize, Serializer};

use crate::input::data::FileScalar;
use crate::output::{counted, list};

const SHOWN_LABELS: usize = 12;

#[derive(Serialize)]
pub struct Background {
    #[serde(serialize_with = "or_auto", skip_serializing_if = "is_unknown")]
    estimator: Origin,
    rank: usize,
    samples_used: usize,
    ellipsoids: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    effective_rows: Option<f64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    labels: Vec<String>,
    #[serde(skip)]
    rows: Rows,
}

enum Origin {
    Fitted(Option<Box<Estimator>>),
    Saved,
}

/// Those that were fitted.
#[derive(Clone, Copy, PartialEq)]
enum Rows {
    Own,
    Training,
    Trailing,
}

fn is_unknown(origin: &Origin) -> bool {
    matches!(origin, Origin::Saved)
}

fn or_auto<S: Serializer>(origin: &Origin, serializer: S) -> Result<S::Ok, S::Error> {
    let estimator =
        if let Origin::Fitted(estimator) = origin { estimator.as_deref() } else { None };
    crate::estimator_args::or_auto(&estimator, serializer)
}

impl Background {
    pub fn trailing(estimator: Option<Estimator>, rank: usize, samples_used: usize) -> Self {
        let estimator = Origin::Fitted(estimator.map(Box::new));
        let (effective_rows, labels) = Default::default();
        Self {
            estimator,
            rank,
            samples_used,
            ellipsoids: 1,
            effective_rows,
            labels,
            rows: Rows::Trailing,
        }
    }

    pub fn own<T: FileScalar>(
        estimator: Option<Estimator>,
        screened: &Screened<T>,
        report: &Report,
    ) -> Self {
        let ellipsoids = 1 + report.groups.iter().filter(|group| !group.flagged).count();
        Self {
            ellipsoids,
            rows: Rows::Own,
            ..Self::trailing(estimator, screened.fit.rank(), screened.fit.samples_used())
        }
    }

    pub fn saved<T: FileScalar>(detector: &FittedDetector<T>) -> Self {
        let rows = detector.dependence().map_or(0, |dependence| dependence.rows);
        let blank = Self::trailing(None, detector.ellipsoid().rank(), rows);
        Self { estimator: Origin::Saved, ..blank }.trained(detector).for_new_rows(detector)
    }

    /// With what training for new rows has shown.
    pub fn trained<T: FileScalar>(self, detector: &FittedDetector<T>) -> Self {
        let effective_rows = detector.dependence().map(|dependence| dependence.effective_rows);
        Self { effective_rows, labels: detector.labels().map(str::to_owned).collect(), ..self }
    }

    pub fn for_new_rows<T: FileScalar>(self, detector: &FittedDetector<T>) -> Self {
        let ellipsoids = detector.mixture().map_or(1, |mixture| mixture.components().len());
        Self { ellipsoids, rows: Rows::Training, ..self }
    }

    /// Whether the rows that are tested follow those that were fitted.
    pub fn is_in_time(&self) -> bool {
        self.rows != Rows::Own
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let name = match &self.estimator {
            Origin::Fitted(Some(estimator)) => estimator.method.to_string(),
            Origin::Fitted(None) => "auto".into(),
            Origin::Saved => "a saved detector".into(),
        };
        let noun = if self.rows == Rows::Training { "training row" } else { "row" };
        let rows = counted(self.samples_used, noun);
        write!(out, "estimator   {name}")?;
        match (self.ellipsoids, self.rows) {
            _ if !self.labels.is_empty() => {
                let labels =
                    list(self.labels.iter().map(|label| format!("{label:?}")), SHOWN_LABELS);
                writeln!(out, ", fitted to the {noun}s of each label: {labels}")
            }
            (_, Rows::Trailing) => writeln!(out, ", fitted to the {rows} before each"),
            (1, _) if self.samples_used == 0 => writeln!(out),
            (1, _) => writeln!(out, ", fitted to {rows}"),
            (several, _) => {
                writeln!(out, ": the nearest of {several} ellipsoids, fitted to the {noun}s")
            }
        }?;
        let effective = |rows: &f64| {
            writeln!(out, "effective   the {noun}s are worth {rows:.0} independent ones")
        };
        self.effective_rows.iter().try_for_each(effective)
    }
}
