//! The options that say what to look for.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use ces_models::{Complex64, Field};
use clap::{ArgGroup, Args, ValueEnum};
use mest_detect::{
    MAX_SIGNATURES, SignatureKind, Statistic, Target, doppler_frequencies, doppler_steering,
};
use mest_io::{Array, Dataset, KeptColumns};

use crate::input::data::FileScalar;
use crate::input::option_files::{in_field, read_option_file};
use crate::output::notice;

#[derive(Args)]
#[command(next_help_heading = "Target (without one, anomalies are sought)")]
#[command(group(ArgGroup::new("signatures").args(["target", "doppler", "doppler_bins"])))]
pub struct TargetArgs {
    /// A signature with a value for each band, or a bank of them
    #[arg(long, value_name = "FILE[:VAR]")]
    target: Option<String>,
    /// What the signatures are [default: spectrum for real data, direction for complex]
    #[arg(long, value_name = "KIND", requires = "target", ignore_case = true)]
    target_kind: Option<Kind>,
    /// Steer to these Doppler frequencies, in cycles a pulse
    #[arg(long, value_name = "F,F", value_delimiter = ',', allow_hyphen_values = true)]
    doppler: Vec<f64>,
    /// Steer to this many evenly spaced Doppler frequencies, in an FFT's order
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=MAX_SIGNATURES as i64))]
    doppler_bins: Option<u16>,
    /// The score; ace is another name for anmf [default: anmf]
    #[arg(long, value_name = "anmf|amf|kelly", requires = "signatures")]
    statistic: Option<Statistic>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Kind {
    /// A pixel full of the target, in the scene's units
    Spectrum,
    /// What the target adds to the background, of any size
    Direction,
}

impl TargetArgs {
    /// The files that the options name are added to `sources`.
    pub fn build<T: FileScalar>(
        &self,
        scene: &Dataset,
        sources: &mut Vec<PathBuf>,
    ) -> Result<Option<Target<T>>> {
        let bands = scene.array.columns();
        let frequencies =
            self.doppler_bins.map_or(self.doppler.clone(), |bins| doppler_frequencies(bins.into()));
        let signatures = match &self.target {
            Some(name) => read_signatures(name, scene, sources).context("--target")?,
            None if frequencies.is_empty() => return Ok(None),
            None => {
                ensure!(
                    T::FIELD == Field::Complex,
                    "Doppler steering needs complex data, and this is real"
                );
                doppler_steering(bands, &frequencies)
            }
        };
        let mut target = Target::new(in_field(&signatures).context("--target")?);
        target.statistic = self.statistic.unwrap_or_default();
        target.kind = self.target_kind.map_or(target.kind, |kind| match kind {
            Kind::Spectrum => SignatureKind::Spectrum,
            Kind::Direction => SignatureKind::Direction,
        });
        Ok(Some(target))
    }
}

/// They may have all the bands of the scene's file, or only those in use.
fn read_signatures(
    name: &str,
    scene: &Dataset,
    sources: &mut Vec<PathBuf>,
) -> Result<Vec<Complex64>> {
    let bands = scene.array.columns();
    let array = read_option_file(name, Some(bands), sources)?;
    match &scene.kept_columns {
        Some(KeptColumns { positions, out_of })
            if array.columns() != bands && array.shape().contains(out_of) =>
        {
            let whole = signatures(&array, *out_of)?;
            Ok(whole
                .chunks(*out_of)
                .flat_map(|all| positions.iter().map(|&band| all[band]))
                .collect())
        }
        _ => signatures(&array, bands),
    }
}

/// A file's rows, or else its columns, one after another.
fn signatures(array: &Array, bands: usize) -> Result<Vec<Complex64>> {
    let (values, count): (Vec<Complex64>, _) = (array.to_vec(), array.columns());
    if count == bands || values.len() == bands && count == 1 {
        return Ok(values);
    }
    if array.rows() != bands {
        bail!(
            "its shape is {:?}, but a signature needs a value for each of the {bands} bands in use",
            array.shape()
        );
    }
    let column = |index: usize| values[index..].iter().step_by(count).copied();
    // Spectral libraries are saved as a column of wavelengths and one for each material.
    let is_real = column(0).all(|value| value.im == 0.0);
    let is_ordered = |sign: f64| column(0).is_sorted_by(|a, b| sign * a.re < sign * b.re);
    let has_wavelengths = is_real && (is_ordered(1.0) || is_ordered(-1.0));
    if has_wavelengths {
        notice(
            "--target: the first column only rises or falls, so it was taken for the wavelengths; if it is a signature, save the signatures as rows",
        );
    }
    Ok((usize::from(has_wavelengths)..count).flat_map(column).collect())
}
