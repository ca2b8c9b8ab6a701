//! The options that say what to look for.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::{ArgGroup, Args, ValueEnum};
use mest_detect::{Bands, Resampled, SignatureKind, Statistic, Target};
use mest_io::Dataset;

use crate::input::data::FileScalar;
use crate::input::library::{Library, read_wavelengths};
use crate::input::option_files::in_field;
use crate::output::notice;
use crate::steering_args::SteeringArgs;

#[derive(Args)]
#[command(next_help_heading = "Target (without one, anomalies are sought)")]
#[command(group(ArgGroup::new("signatures").args(["target", "doppler", "doppler_bins"])))]
pub struct TargetArgs {
    /// A signature with its wavelengths or with a value for each band, or a bank of them
    #[arg(long, value_name = "FILE[:VAR]")]
    target: Option<String>,
    /// What the signatures are [default: spectrum for real data, direction for complex]
    #[arg(long, value_name = "KIND", requires = "target", ignore_case = true)]
    target_kind: Option<Kind>,
    /// The bands' wavelengths, in nanometres or micrometres [default: from the scene's file]
    #[arg(long, value_name = "VALUES|FILE[:VAR]", requires = "target")]
    wavelengths: Option<String>,
    #[command(flatten)]
    pub steering: SteeringArgs,
    /// The score; ace is another name for anmf [default: anmf]
    #[arg(long, value_name = "anmf|amf|kelly", requires = "signatures")]
    statistic: Option<Statistic>,
    /// Score every signature in every cell, as in a range-Doppler map
    #[arg(long, requires = "signatures", conflicts_with = "truth")]
    each_signature: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Kind {
    /// A pixel full of the target, in the scene's units
    Spectrum,
    /// What the target adds to the background, of any size
    Direction,
}

impl TargetArgs {
    /// For a `scene` whose samples have so many `channels`. It comes with the bands that it covers,
    /// if it was resampled. The files that the options name are added to `sources`.
    pub fn build<T: FileScalar>(
        &self,
        scene: &Dataset,
        channels: usize,
        sources: &mut Vec<PathBuf>,
    ) -> Result<(Option<Target<T>>, Option<Resampled>)> {
        let (mut target, resampled) = match (&self.target, self.steering.steering(channels)) {
            (Some(name), _) => self.read(name, scene, sources).context("--target")?,
            (None, Some(steering)) => (steering.target(scene.array.columns())?, None),
            (None, None) => return Ok((None, None)),
        };
        (target.statistic, target.scores_each) =
            (self.statistic.unwrap_or_default(), self.each_signature);
        target.kind = self.target_kind.map_or(target.kind, |kind| match kind {
            Kind::Spectrum => SignatureKind::Spectrum,
            Kind::Direction => SignatureKind::Direction,
        });
        Ok((Some(target), resampled))
    }

    fn read<T: FileScalar>(
        &self,
        name: &str,
        scene: &Dataset,
        sources: &mut Vec<PathBuf>,
    ) -> Result<(Target<T>, Option<Resampled>)> {
        let lengths = band_counts(scene);
        let Library { values, length, wavelengths } = Library::read(name, lengths, sources)?;
        let bands = wavelengths.as_ref().map(|_| self.bands(scene, sources)).transpose()?.flatten();
        if let Some((bands, wavelengths)) = bands.zip(wavelengths.as_ref()) {
            let resampled = bands.resample(wavelengths, &in_field(&values)?)?;
            return Ok((
                Target::new(resampled.signatures.iter().map(|&own| own.into()).collect()),
                Some(resampled),
            ));
        }
        ensure!(
            self.wavelengths.is_none() || wavelengths.is_some(),
            "it has no wavelengths to match to --wavelengths"
        );
        let advice = "but the scene's file has none: give them with --wavelengths";
        ensure!(
            lengths.contains(&length),
            "it has {length} wavelengths for {} bands, {advice}",
            lengths[0]
        );
        if let Some(wavelengths) = wavelengths {
            ensure!(wavelengths[0] < wavelengths[length - 1], "its wavelengths fall, {advice}");
            notice(format_args!("--target was matched by position: it has wavelengths, {advice}"));
        }
        let kept = Vec::from_iter(values.chunks(length).flat_map(|own| in_use(own, scene)));
        Ok((Target::new(in_field(&kept)?), None))
    }

    fn bands(&self, scene: &Dataset, sources: &mut Vec<PathBuf>) -> Result<Option<Bands>> {
        let lengths = band_counts(scene);
        let (centres, widths) = match (&self.wavelengths, &scene.wavelengths) {
            (Some(given), _) => {
                let centres = read_wavelengths(given, sources).context("--wavelengths")?;
                ensure!(
                    lengths.contains(&centres.len()),
                    "--wavelengths has {} values for {} bands",
                    centres.len(),
                    lengths[0]
                );
                (centres, None)
            }
            (None, Some(own)) if own.centres.len() == lengths[1] => {
                (own.centres.clone(), own.widths.clone())
            }
            (None, _) => return Ok(None),
        };
        let in_use = in_use(&Vec::from_iter(0..centres.len()), scene);
        Ok(Some(Bands::new(centres, widths)?.select(&in_use)))
    }
}

/// The number of bands in use, and of those in the file.
fn band_counts(scene: &Dataset) -> [usize; 2] {
    let in_use = scene.array.columns();
    [in_use, scene.kept_columns.as_ref().map_or(in_use, |kept| kept.out_of)]
}

/// Of `values` for either number of bands, those for the bands in use.
fn in_use<V: Copy>(values: &[V], scene: &Dataset) -> Vec<V> {
    match &scene.kept_columns {
        Some(kept) if values.len() == kept.out_of => {
            kept.positions.iter().map(|&band| values[band]).collect()
        }
        _ => values.to_vec(),
    }
}
