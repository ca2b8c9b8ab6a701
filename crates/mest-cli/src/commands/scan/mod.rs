//! `mest scan`: anomalies or targets in an image or a series.

mod canvas;
mod maps;
mod objects;
mod options;
mod picture;
mod report;
mod scenes;
mod target_args;

use anyhow::{Context, Result, anyhow, ensure};
use ces_models::{Complex64, Field};
use mest_core::{Control, FitError, Names, Notice, Omission};
use mest_detect::{DetectError, Evaluation, ObjectEvaluation, Status, detections};
use mest_io::OutputFormat;

pub use self::options::ScanArgs;
use crate::global_args::Global;
use crate::input::data::{FileScalar, Input};
use crate::input::option_files::read_per_row;
use crate::output;
use crate::progress::Progress;
use crate::testing::Tested;
use maps::Maps;
use objects::Objects;
use report::{Report, Truth};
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
        let truth =
            self.truth.as_ref().map(|name| read_per_row(name, &dataset.array, &mut sources));
        let truth = truth.transpose().context("--truth")?;
        let map_endings = ["npz", "npy", "img", "dat", "bsq", "hdr"];
        let saved_maps = output::destination(self.output.as_ref(), &map_endings, &sources)
            .context("-o saves the maps, and --detections the list")?;
        let saved_list = output::destination(self.detections.as_ref(), &["csv"], &sources)?;
        let saved_objects =
            output::destination(self.objects.as_ref(), &["csv", "geojson", "json"], &sources)?;
        let plot = output::destination(self.plot.as_ref(), &["png"], &sources)?;

        let prepare = |control: &Control| {
            let preparation = detector.prepare_with(&scene, &clean, control)?;
            let Some((_, values)) = &scenes.labels else { return Ok((preparation, None)) };
            preparation.by_labels(&scene, |label| values[label as usize].to_string(), control)
        };
        let (preparation, pooled) =
            Progress::new("surveying", None).run(prepare).map_err(explain)?;
        let folder = saved_maps.as_ref().and_then(|maps| maps.path().parent());
        let scores_each = detector.target.as_ref().is_some_and(|target| target.scores_each);
        let mut maps = Maps::new(shape, scores_each, preparation.layers(), folder)?;
        ensure!(
            maps.shape.len() < 3
                || saved_maps.as_ref().is_none_or(|own| own.format() != Some(OutputFormat::Envi)),
            "an image's maps of each signature are saved as .npz or .npy"
        );
        Progress::new("scanning", Some(dataset.array.rows())).run(|control| {
            preparation
                .score_strips(&scene, 0..scene.shape()[0], control, |strip| maps.append(strip))
        })?;
        let (_, findings) = Progress::new("calibrating", None)
            .run(|control| {
                preparation.conclude(maps.for_conclusion(), clean.calibration.as_ref(), control)
            })
            .map_err(|error| error.with_cause(maps.first_failure.as_deref()))?;

        let found = detections(maps.p_value(), findings.cutoff)?;
        let objects = Objects::new(&maps, findings.cutoff, &dataset.map_info)?;
        let truth = truth.map(|mut truth| {
            let by_object = ObjectEvaluation::new(&objects.found, &mut truth, shape, self.halo)?;
            anyhow::Ok(Truth {
                by_pixel: Evaluation::new(maps.p_value(), &truth, findings.cutoff)?,
                by_object,
            })
        });
        let tested = Tested::new(&findings, &detector.policy);
        let is_clean = self.train.is_some() || self.background.is_some();
        let report = Report::new(
            &detector,
            (&preparation, is_clean),
            tested,
            &found,
            &objects,
            truth.transpose()?,
        );
        let count = |status| maps.counts[status as usize];
        let masked = Notice::left_out_count(Omission::Masked, count(Status::Masked));
        let notices =
            masked.into_iter().chain(preparation.notices(count, maps.first_failure.as_deref()));
        output::notices(
            notices.chain(pooled).chain(findings.notices()),
            &Names { noun: report.cell_name(), ..input.names() },
        );
        saved_maps.iter().try_for_each(|destination| maps.save(destination, &dataset.map_info))?;
        saved_list.iter().try_for_each(|destination| report.save_detections(destination))?;
        saved_objects.iter().try_for_each(|destination| objects.save(destination))?;
        if let Some(destination) = &plot {
            destination
                .write_with(|out| picture::draw(&maps, &objects.found, findings.cutoff, out))?;
        }
        output::report(global, &report, |out| report.write(out))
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
