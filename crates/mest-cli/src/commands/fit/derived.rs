//! What `mest fit` derives from its scatter when asked: components, intervals and a filter.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use ces_models::{Complex64, Field};
use clap::{ArgGroup, Args};
use mest_core::{Eigen, Estimator, Samples, Screened};
use mest_detect::doppler_steering;
use mest_inference::{Inference, Interval, Intervals, Principal, SinrLoss};
use mest_io::ArrayRef;
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use crate::fitting::explain_inference;
use crate::input::data::{FileScalar, Input};
use crate::input::library::Library;
use crate::input::option_files::in_field;
use crate::output::{MAX_SHOWN_DIM, number, write_table};
use crate::testing::parse_rate;

#[derive(Args)]
#[command(group(ArgGroup::new("derived").args(["intervals", "components", "target", "doppler"]).multiple(true).conflicts_with_all(["trailing", "window"])))]
pub struct DerivedArgs {
    /// Give the eigenvalues, the directions and the correlations, and intervals for them and the scatter
    #[arg(long)]
    intervals: bool,
    /// The probability that an interval holds its true value
    #[arg(long, value_name = "P", default_value = "0.95", value_parser = parse_rate, requires = "intervals")]
    level: f64,
    /// Give those three without intervals, and save each row's scores on N principal components (.npz)
    #[arg(long, value_name = "N")]
    pub components: Option<usize>,
    /// Give the adaptive (MVDR) weights for each of these steering vectors, and their loss
    #[arg(long, value_name = "FILE[:VAR]", conflicts_with = "doppler")]
    target: Option<String>,
    /// The same for these Doppler frequencies, in cycles a pulse
    #[arg(long, value_name = "F,F", value_delimiter = ',', allow_hyphen_values = true)]
    doppler: Vec<f64>,
}

/// Arrays under the names that JSON and .npz share.
pub struct Derived<T> {
    arrays: Vec<Named<T>>,
    level: Option<f64>,
    loss: Option<SinrLoss>,
}

struct Named<T> {
    name: String,
    shape: Vec<usize>,
    values: Values<T>,
    /// One with an entry for each row is too long to print.
    is_printed: bool,
}

enum Values<T> {
    Real(Vec<f64>),
    InField(Vec<T>),
}

impl DerivedArgs {
    pub fn has_inference(&self) -> bool {
        self.intervals || self.target.is_some() || !self.doppler.is_empty()
    }

    /// The steering vectors, if there are any. A file of them is added to `sources`.
    pub fn steering(&self, dim: usize, sources: &mut Vec<PathBuf>) -> Result<Vec<Complex64>> {
        let Some(name) = &self.target else { return Ok(doppler_steering(dim, &self.doppler)) };
        Library::of_length(name, dim, sources).context("--target")
    }

    pub fn of<T: FileScalar>(
        &self,
        estimator: &Estimator,
        (screened, samples): (&Screened<T>, &Samples<T>),
        steering: &[Complex64],
        input: &Input,
    ) -> Result<Derived<T>> {
        let (ellipsoid, dim) = (screened.fit.ellipsoid(), samples.dim());
        let inference = || Inference::of_screened(estimator, screened, samples);
        let mut derived = Derived { arrays: Vec::new(), level: None, loss: None };
        if self.intervals || self.components.is_some() {
            let eigen = ellipsoid.eigen()?;
            derived.add("eigenvalues", &[dim], Values::Real(eigen.values.clone()));
            derived.add("eigenvectors", &[dim, dim], Values::InField(eigen.vectors.clone()));
            derived.add(
                "correlation",
                &[dim, dim],
                Values::InField(ellipsoid.correlation_entries()),
            );
            if self.intervals {
                let inference = inference().map_err(explain_inference)?;
                derived.level = Some(self.level);
                derived.add(
                    "equivalent_samples",
                    &[],
                    Values::Real(vec![inference.equivalent_samples()]),
                );
                derived.add_intervals(&inference.intervals(self.level)?, &eigen);
            }
            if let Some(count) = self.components {
                let found = Principal::new(ellipsoid, &eigen, count)?.project(samples)?;
                let (rows, first) = (input.dataset.array.row_shape(), derived.arrays.len());
                derived.add("scores", &[rows, &[count]].concat(), Values::InField(found.scores));
                derived.add("score_distances", rows, Values::Real(found.score_distances));
                derived.add("orthogonal_distances", rows, Values::Real(found.orthogonal_distances));
                derived.arrays[first..].iter_mut().for_each(|own| own.is_printed = false);
            }
        }
        if !steering.is_empty() {
            let weights =
                ellipsoid.adaptive_weights(&in_field(steering).context("the steering vector")?)?;
            derived.add("adaptive_weights", &[weights.len() / dim, dim], Values::InField(weights));
            // The weights need no theory.
            derived.loss = inference().and_then(|own| own.sinr_loss()).ok();
        }
        Ok(derived)
    }
}

impl<T: FileScalar> Derived<T> {
    fn add(&mut self, name: &str, shape: &[usize], values: Values<T>) {
        self.arrays.push(Named {
            name: name.into(),
            shape: shape.into(),
            values,
            is_printed: true,
        });
    }

    fn add_intervals(&mut self, intervals: &Intervals<T>, eigen: &Eigen<T>) {
        let (dim, cones) = (eigen.values.len(), intervals.directions(eigen));
        self.add_parts("scatter", &[dim, dim], &intervals.scatter(), Values::InField);
        self.add_parts("correlation", &[dim, dim], &intervals.correlation(), Values::Real);
        self.add_parts("eigenvalue", &[dim], &intervals.eigenvalues(eigen), Values::Real);
        let (errors, angles) = cones.iter().map(|cone| (cone.standard_error, cone.angle)).unzip();
        self.add("direction_standard_error", &[dim], Values::Real(errors));
        self.add("direction_angle", &[dim], Values::Real(angles));
    }

    fn add_parts<V: Copy>(
        &mut self,
        name: &str,
        shape: &[usize],
        all: &[Interval<V>],
        wrap: fn(Vec<V>) -> Values<T>,
    ) {
        for (at, part) in ["standard_error", "low", "high"].into_iter().enumerate() {
            let values = all.iter().map(|own| [own.standard_error, own.low, own.high][at]);
            self.add(&format!("{name}_{part}"), shape, wrap(values.collect()));
        }
    }

    pub fn arrays(&self) -> impl Iterator<Item = (&str, ArrayRef<'_>)> {
        self.arrays.iter().map(|Named { name, shape, values, .. }| match values {
            Values::Real(own) => (name.as_str(), ArrayRef::new(shape, own)),
            Values::InField(own) => (name.as_str(), ArrayRef::new(shape, own)),
        })
    }

    /// One value of an array for people, if there is such an array.
    fn shown(&self, name: &str, at: usize) -> Option<String> {
        Some(match &self.arrays.iter().find(|own| own.name == name)?.values {
            Values::Real(own) if name == "direction_angle" => {
                format!("{:.1}°", own[at].to_degrees())
            }
            Values::Real(own) => number(own[at]),
            Values::InField(own) => number(*own.get(at)?),
        })
    }

    /// With a line for each of the `rows`, and a column for each of the named arrays that there is.
    fn write_table(
        &self,
        corner: &str,
        columns: &[(&str, &str)],
        rows: impl Iterator<Item = (String, usize)>,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let present = Vec::from_iter(columns.iter().filter(|own| self.shown(own.0, 0).is_some()));
        let mut table = vec![Vec::from_iter(
            [corner].into_iter().chain(present.iter().map(|own| own.1)).map(String::from),
        )];
        table.extend(rows.map(|(label, at)| {
            [label]
                .into_iter()
                .chain(present.iter().filter_map(|own| self.shown(own.0, at)))
                .collect()
        }));
        if present.is_empty() || table.len() < 2 {
            return Ok(());
        }
        writeln!(out)?;
        write_table(out, &table)
    }

    pub fn write(&self, names: &[String], out: &mut dyn Write) -> io::Result<()> {
        let (dim, shown) = (names.len(), names.len().min(MAX_SHOWN_DIM));
        if let Some((level, worth)) = self.level.zip(self.shown("equivalent_samples", 0)) {
            writeln!(
                out,
                "\nintervals  {}%, for a fit that is worth {worth} Gaussian samples",
                100.0 * level
            )?;
        }
        let diagonal = (0..shown).map(|i| (names[i].clone(), i * (dim + 1)));
        self.write_table(
            "scatter",
            &[("scatter_low", "low"), ("scatter_high", "high")],
            diagonal,
            out,
        )?;
        let columns = [
            ("eigenvalues", "eigenvalue"),
            ("eigenvalue_low", "low"),
            ("eigenvalue_high", "high"),
            ("direction_angle", "direction within"),
        ];
        self.write_table("component", &columns, (0..shown).map(|i| ((i + 1).to_string(), i)), out)?;
        let [low, high] =
            if T::FIELD == Field::Real { ["low", "high"] } else { ["least modulus", "most"] };
        let columns =
            [("correlation", "correlation"), ("correlation_low", low), ("correlation_high", high)];
        let pairs = (0..shown).flat_map(|i| {
            (i + 1..shown).map(move |j| (format!("{}, {}", names[i], names[j]), i * dim + j))
        });
        self.write_table("pair", &columns, pairs.filter(|_| dim == shown), out)?;
        let weights = (0..shown).map(|i| (names[i].clone(), i));
        self.write_table("filter 1", &[("adaptive_weights", "weight")], weights, out)?;
        self.loss.iter().try_for_each(|loss| {
            let [mean, rare] =
                [loss.mean(), loss.quantile(0.05)].map(|ratio| -10.0 * ratio.log10());
            writeln!(
                out,
                "\nSINR loss  {mean:.2} dB on average, and over {rare:.2} dB one time in twenty"
            )
        })
    }
}

impl<T: FileScalar> Serialize for Derived<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let arrays = self.arrays.iter().filter(|own| own.is_printed).map(|own| match &own.values {
            Values::Real(values) => (own.name.as_str(), nested(values, &own.shape)),
            Values::InField(values) => (own.name.as_str(), nested(values, &own.shape)),
        });
        let loss = self.loss.map(|own| json!({"mean": own.mean(), "median": own.quantile(0.5), "fifth_percentile": own.quantile(0.05)}));
        let others = [("level", self.level.map(Value::from)), ("sinr_loss", loss)];
        serializer.collect_map(
            arrays.chain(others.into_iter().filter_map(|(name, own)| Some((name, own?)))),
        )
    }
}

fn nested<V: Serialize>(values: &[V], shape: &[usize]) -> Value {
    match shape {
        [] => json!(values[0]),
        [length, rest @ ..] => {
            values.chunks(values.len() / length).map(|part| nested(part, rest)).collect()
        }
    }
}
