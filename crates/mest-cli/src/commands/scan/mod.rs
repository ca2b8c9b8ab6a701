//! `mest scan`: anomalies or targets in an image or a series.

mod maps;
mod objects;
mod options;
pub mod outputs;
mod picture;
mod report;
mod scenes;
mod target_args;

use anyhow::{Result, anyhow};
use ces_models::{Complex64, Field};
use mest_core::{Control, FitError, Notice};
use mest_detect::DetectError;

pub use self::options::ScanArgs;
use crate::global_args::Global;
use crate::input::data::{FileScalar, Input};
use crate::output;
use crate::progress::Progress;
use outputs::Prepared;
use scenes::{Scenes, space_time};

impl ScanArgs {
    pub fn run(&self, global: &Global) -> Result<()> {
        let mut channels = 1;
        let input = self.input.load_arranged(&self.cube, |array| {
            channels = array.columns();
            space_time(array, self)
        })?;
        let run = match input.field() {
            Field::Real => Self::run_in::<f64>,
            Field::Complex => Self::run_in::<Complex64>,
        };
        run(self, &input, channels, global)
    }

    fn run_in<T: FileScalar>(&self, input: &Input, channels: usize, global: &Global) -> Result<()> {
        let (dataset, mut sources) = (&input.dataset, input.dataset.sources.clone());
        let shape = dataset.array.row_shape();
        let (mut detector, resampled);
        detector = self.detector::<T>(shape.len(), global, &mut sources)?;
        (detector.target, resampled) = self.target.build(dataset, channels, &mut sources)?;
        let mut scenes = Scenes::read(self, input, &mut sources)?;
        if let Some(resampled) = resampled.filter(|own| !own.uncovered.is_empty()) {
            scenes.keep_bands(&resampled.covered);
            output::notices([Notice::Uncovered(resampled.uncovered)], &input.names());
        }
        let (scene, clean) = (scenes.tested::<T>()?, scenes.clean()?);
        let outputs = self.outputs.open((&dataset.array, &dataset.map_info), &mut sources)?;

        let prepare = |control: &Control| {
            let preparation = detector.prepare_with(&scene, &clean, control)?;
            let Some((_, values)) = &scenes.labels else { return Ok((preparation, None)) };
            preparation.by_labels(&scene, |label| values[label as usize].to_string(), control)
        };
        let (preparation, pooled) =
            Progress::new("surveying", None).run(prepare).map_err(explain)?;
        let scan = Prepared {
            detector: &detector,
            preparation,
            scene: &scene,
            calibration: clean.calibration.as_ref(),
            is_clean: self.train.is_some() || self.background.is_some(),
            notice: pooled,
        };
        outputs.produce(scan, input, global)
    }
}

/// Adds the options that help.
fn explain(error: DetectError) -> anyhow::Error {
    match error {
        DetectError::WindowTooSmall { .. } => {
            anyhow!("{error} (--window, --components, --shrinkage auto, --loading 10)")
        }
        DetectError::Fit(FitError::TooFewSamples { .. }) => {
            anyhow!(
                "{error}; give --components or --shrinkage auto, or --transpose if the bands come first"
            )
        }
        _ => error.into(),
    }
}
