//! The files of a scan as scenes.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use mest_core::Missing;
use mest_detect::{Clean, Scene, number_labels};
use mest_io::{Array, Dataset};

use super::ScanArgs;
use crate::input::data::{FileScalar, Input, marked, scene_of};
use crate::input::option_files::read_per_row;

/// A sensor's bands drift by less than this share of their wavelength from one flight to the next.
const SAME_BAND: f64 = 0.02;

/// The tested array with what marks its pixels, and the clean ones.
pub struct Scenes {
    pub array: Array,
    has_data: Option<Vec<bool>>,
    is_background: Option<Vec<bool>>,
    /// A number for each pixel, and the value that each number stands for.
    pub labels: Option<(Vec<u32>, Vec<f64>)>,
    training: Option<Array>,
    calibration: Option<Array>,
    missing: Missing,
}

impl Scenes {
    /// The files that the options name are added to `sources`.
    pub fn read(args: &ScanArgs, input: &Input, sources: &mut Vec<PathBuf>) -> Result<Self> {
        let array = input.dataset.array.clone();
        let mut per_pixel = |name: &Option<String>| {
            name.as_ref()
                .map(|name| read_per_row(name, (&array, &input.dataset.map_info), sources))
                .transpose()
        };
        let labels = per_pixel(&args.by)
            .context("--by")?
            .map(|map| number_labels(&map))
            .transpose()
            .context("--by")?;
        let background = per_pixel(&args.background).context("--background")?;
        let mut clean = |path: &Path| {
            let own = args.input.load_other(path, &[], None)?.dataset;
            sources.extend_from_slice(&own.sources);
            let own = space_time(in_bands_of(&input.dataset, &own)?, args)?;
            ensure!(own.is_complex() == array.is_complex(), "only one scene is complex");
            ensure!(
                own.columns() == array.columns(),
                "it has {} bands, and the scene {}",
                own.columns(),
                array.columns()
            );
            Ok(own)
        };
        Ok(Self {
            training: args.train.as_deref().map(&mut clean).transpose().context("--train")?,
            calibration: args
                .calibration
                .as_deref()
                .map(&mut clean)
                .transpose()
                .context("--calibration")?,
            has_data: input.has_data()?,
            is_background: background.as_deref().map(marked),
            labels,
            array,
            missing: args.input.missing,
        })
    }

    pub fn keep_bands(&mut self, bands: &[usize]) {
        for array in [Some(&mut self.array), self.training.as_mut(), self.calibration.as_mut()]
            .into_iter()
            .flatten()
        {
            *array = array.select_columns(bands);
        }
    }

    pub fn tested<T: FileScalar>(&self) -> Result<Scene<'_, T>> {
        let scene = self
            .has_data
            .as_deref()
            .into_iter()
            .try_fold(scene_of(&self.array, self.missing)?, Scene::with_mask)?;
        let scene =
            self.is_background.as_deref().into_iter().try_fold(scene, Scene::with_background)?;
        Ok(self.labels.iter().try_fold(scene, |scene, labels| scene.with_labels(&labels.0))?)
    }

    pub fn clean<T: FileScalar>(&self) -> Result<Clean<'_, T>> {
        let [training, calibration] = [&self.training, &self.calibration]
            .map(|own| own.as_ref().map(|own| scene_of(own, self.missing)).transpose());
        Ok(Clean {
            training: training.context("--train")?,
            calibration: calibration.context("--calibration")?,
        })
    }
}

/// With pulses × channels as one sample, if the channels are steered.
pub fn space_time(array: Array, args: &ScanArgs) -> Result<Array> {
    if args.target.steering.spatial.is_empty() {
        return Ok(array);
    }
    ensure!(
        array.shape().len() > 2,
        "--spatial takes cells × pulses × channels, not the shape {:?}",
        array.shape()
    );
    Ok(array.with_merged_columns())
}

/// The `other` file's array in the bands that the `scene` uses, if their files have the same ones.
fn in_bands_of(scene: &Dataset, other: &Dataset) -> Result<Array> {
    let in_use = |own: &Dataset| match &own.kept_columns {
        Some(kept) => (kept.positions.clone(), kept.out_of),
        None => (Vec::from_iter(0..own.array.columns()), own.array.columns()),
    };
    let ((wanted, count), (there, other_count)) = (in_use(scene), in_use(other));
    if count != other_count {
        return Ok(other.array.clone());
    }
    if let Some((own, others)) = scene.wavelengths.as_ref().zip(other.wavelengths.as_ref()) {
        // One may be in micrometres, and the other in nanometres.
        let is_same = |(a, b): &(&f64, &f64)| {
            [1.0, 1e3, 1e-3].iter().any(|unit| (*a * unit / *b - 1.0).abs() < SAME_BAND)
        };
        if let Some((own, others)) =
            own.centres.iter().zip(&others.centres).find(|pair| !is_same(pair))
        {
            bail!("it has a band at {others} where the scene has one at {own}");
        }
    }
    let place = |band: &usize| {
        let marked = || {
            format!(
                "it marks band {} as bad, which the scene uses: --exclude leaves it out",
                band + 1
            )
        };
        there.iter().position(|own| own == band).with_context(marked)
    };
    Ok(other.array.select_columns(&wanted.iter().map(place).collect::<Result<Vec<_>>>()?))
}
