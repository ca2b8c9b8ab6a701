//! `mest scan`: anomalies or targets in an image or a series.

mod maps;
mod picture;
mod report;
mod target_args;

use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Context, Result, anyhow, bail, ensure};
use ces_models::{Complex64, Field};
use clap::Args;
use mest_core::{Control, Estimator, FitError, Missing, Names, Notice, Omission};
use mest_detect::{
    DetectError, Detector, Evaluation, Scene, Status, Window, default_estimator, detections,
    number_labels,
};
use mest_io::Array;

use crate::estimator_args::EstimatorArgs;
use crate::global_args::Global;
use crate::input::args::InputArgs;
use crate::input::data::{FileScalar, Input, rows_of};
use crate::input::option_files::read_per_row;
use crate::output;
use crate::progress::Progress;
use crate::testing::{PolicyArgs, Tested};
use maps::Maps;
use report::Report;
use target_args::TargetArgs;

#[derive(Args)]
pub struct ScanArgs {
    /// An image (rows × columns × bands) or a series (cells × variables)
    cube: PathBuf,
    /// The full, odd width of each pixel's background, or HEIGHTxWIDTH [default: the whole scene]
    #[arg(long, value_name = "W")]
    window: Option<Widths>,
    /// The full, odd width of the part of the window that is left out [default: 1, the pixel]
    #[arg(long, value_name = "G", requires = "window")]
    guard: Option<Widths>,
    /// Work in this many of the scene's leading principal components
    #[arg(long, value_name = "N")]
    components: Option<usize>,
    #[command(flatten)]
    policy: PolicyArgs,
    /// A clean scene with the same bands, for conformal p-values that hold under any law
    #[arg(long, value_name = "FILE", conflicts_with = "law")]
    calibration: Option<PathBuf>,
    /// A map of classes: each pixel's background is the pixels of its class
    #[arg(long, value_name = "LABELS[:VAR]", conflicts_with_all = ["window", "calibration"])]
    by: Option<String>,
    /// A map that is 0 on the background: reports the AUC and the realised false alarms
    #[arg(long, value_name = "FILE[:VAR]")]
    truth: Option<String>,
    /// Save the maps (.npz, .npy, or ENVI: .img, .hdr)
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Save the list of detections
    #[arg(long, value_name = "OUT.csv")]
    detections: Option<PathBuf>,
    /// Draw the p-values, with the detections in colour
    #[arg(long, value_name = "OUT.png")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    target: TargetArgs,
    #[command(flatten)]
    estimator: EstimatorArgs,
    #[command(flatten)]
    input: InputArgs,
}

/// A height and a width.
#[derive(Clone, Copy)]
struct Widths([usize; 2]);

impl FromStr for Widths {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (high, wide) = text.split_once(['x', 'X', '×', ',']).unwrap_or((text, text));
        let parse =
            |text: &str| text.trim().parse().map_err(|_| "expected a width such as 15, or 15x7");
        Ok(Self([parse(high)?, parse(wide)?]))
    }
}

impl ScanArgs {
    pub fn run(&self, global: &Global) -> Result<()> {
        let mut sources = Vec::new();
        let estimator =
            self.estimator.apply(default_estimator(self.window.is_some()), &mut sources)?;
        let input = self.input.load(&self.cube)?;
        sources.extend_from_slice(&input.dataset.sources);
        let run = match input.field() {
            Field::Real => Self::run_in::<f64>,
            Field::Complex => Self::run_in::<Complex64>,
        };
        run(self, &input, estimator, sources, global)
    }

    fn run_in<T: FileScalar>(
        &self,
        input: &Input,
        estimator: Estimator,
        mut sources: Vec<PathBuf>,
        global: &Global,
    ) -> Result<()> {
        let array = &input.dataset.array;
        let has_data = has_data(input)?;
        let labels = self
            .by
            .as_ref()
            .map(|name| anyhow::Ok(number_labels(&read_per_row(name, array, &mut sources)?)?));
        let labels = labels.transpose().context("--by")?;
        let scene = scene::<T>(array, has_data.as_deref(), self.input.missing)?;
        let scene = labels.iter().try_fold(scene, |scene, labels| scene.with_labels(&labels.0))?;
        let mut detector = Detector::new(estimator);
        let guard = self.guard.map_or([1, 1], |guard| guard.0);
        detector.window = self.window.map(|Widths(outer)| Window { outer, guard });
        detector.components = self.components;
        detector.target = self.target.build(&input.dataset, &mut sources)?;
        detector.policy = self.policy.policy(global);
        detector.keeps_repeats = self.input.keep_repeats;
        let clean = self.calibration.as_ref().map(|path| self.input.load_other(path, &[], None));
        let clean = clean.transpose().context("--calibration")?.map(|clean| clean.dataset);
        sources.extend(clean.iter().flat_map(|clean| clean.sources.clone()));
        let clean = clean.as_ref().map(|clean| {
            ensure!(clean.array.is_complex() == array.is_complex(), "only one scene is complex");
            self::scene::<T>(&clean.array, None, self.input.missing)
        });
        let clean = clean.transpose().context("--calibration")?;
        let truth = self.truth.as_ref().map(|name| read_per_row(name, array, &mut sources));
        let truth = truth.transpose().context("--truth")?;
        let map_endings = ["npz", "npy", "img", "dat", "bsq", "hdr"];
        let saved_maps = output::destination(self.output.as_ref(), &map_endings, &sources)
            .context("-o saves the maps, and --detections the list")?;
        let saved_list = output::destination(self.detections.as_ref(), &["csv"], &sources)?;
        let plot = output::destination(self.plot.as_ref(), &["png"], &sources)?;

        let prepare = |control: &Control| {
            let preparation = detector.prepare(&scene, control)?;
            let Some((_, values)) = &labels else { return Ok((preparation, None)) };
            preparation.by_labels(&scene, |label| values[label as usize].to_string(), control)
        };
        let (preparation, pooled) =
            Progress::new("surveying", None).run(prepare).map_err(explain)?;
        let folder = saved_maps.as_ref().and_then(|maps| maps.path().parent());
        let mut maps = Maps::new(array.row_shape(), preparation.signatures() > 1, folder)?;
        Progress::new("scanning", Some(array.rows())).run(|control| {
            preparation
                .score_strips(&scene, 0..scene.shape()[0], control, |strip| maps.append(strip))
        })?;
        let calibration = Progress::new("calibrating", None)
            .run(|control| match &clean {
                None => preparation.calibrate(maps.score(), maps.samples(), control),
                Some(clean) => preparation.calibrate_on(clean, maps.samples(), control),
            })
            .map_err(|error| error.with_cause(maps.first_failure.as_deref()))?;
        maps.set_p_values(&calibration);

        let findings = preparation.findings(maps.p_value(), &calibration);
        let found = detections(maps.p_value(), findings.cutoff)?;
        let evaluation =
            truth.map(|truth| Evaluation::new(maps.p_value(), &truth, findings.cutoff));
        let tested = Tested::new(&findings, &detector.policy);
        let report =
            Report::new(&detector, &preparation, tested, &maps, &found, evaluation.transpose()?);
        let count = |status| maps.counts[status as usize];
        let masked = Notice::left_out_count(Omission::Masked, count(Status::Masked));
        let notices =
            masked.into_iter().chain(preparation.notices(count, maps.first_failure.as_deref()));
        output::notices(
            notices.chain(pooled).chain(findings.notices()),
            &Names { noun: report.cell_name(), ..input.names() },
        );
        if let Some(destination) = &saved_maps {
            maps.save(destination, &input.dataset.map_info)?;
        }
        if let Some(destination) = &saved_list {
            report.save_detections(destination)?;
        }
        if let Some(destination) = &plot {
            destination.write_with(|out| {
                picture::draw(maps.p_value(), scene.shape(), findings.cutoff, out)
            })?;
        }
        output::report(global, &report, |out| report.write(out))
    }
}

fn has_data(input: &Input) -> Result<Option<Vec<bool>>> {
    let Some(weights) = &input.weights else { return Ok(None) };
    ensure!(
        weights.iter().all(|&weight| weight == 0.0 || weight == 1.0),
        "a scan takes --mask, but no --weights"
    );
    Ok(Some(weights.iter().map(|&weight| weight > 0.0).collect()))
}

fn scene<'a, T: FileScalar>(
    array: &'a Array,
    has_data: Option<&'a [bool]>,
    missing: Missing,
) -> Result<Scene<'a, T>> {
    let columns = match *array.row_shape() {
        [_] => 1,
        [_, columns] => columns,
        _ => bail!(
            "a scan takes rows × columns × bands, or cells × variables, not the shape {:?}",
            array.shape()
        ),
    };
    Ok(has_data
        .into_iter()
        .try_fold(Scene::new(rows_of(array).with_missing(missing), columns)?, Scene::with_mask)?)
}

/// Adds the options that help.
fn explain(error: DetectError) -> anyhow::Error {
    match error {
        DetectError::WindowTooSmall { .. } => {
            anyhow!("{error} (--window, --components, --shrinkage auto)")
        }
        DetectError::Fit(FitError::TooFewSamples { .. }) => {
            anyhow!(
                "{error}; give --components or --shrinkage auto, or --transpose if the bands come first"
            )
        }
        _ => error.into(),
    }
}
