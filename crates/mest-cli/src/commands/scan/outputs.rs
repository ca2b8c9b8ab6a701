//! From a prepared scene to its maps, lists, picture and report.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;
use mest_core::{Names, Notice, Omission};
use mest_detect::{Detector, Evaluation, ObjectEvaluation, Preparation, Scene, Status, detections};
use mest_io::{Array, Destination, MapInfo, OutputFormat};

use super::maps::Maps;
use super::objects::Objects;
use super::picture;
use super::report::{Report, Truth};
use crate::global_args::Global;
use crate::input::data::{FileScalar, Input};
use crate::input::option_files::read_per_row;
use crate::output;
use crate::progress::Progress;
use crate::testing::Tested;

#[derive(Args)]
pub struct OutputArgs {
    /// A map that is 0 on the background: reports the AUC, the false alarms and the objects found
    #[arg(long, value_name = "FILE[:VAR]")]
    truth: Option<String>,
    /// An object within this many pixels of a target finds it, and is no false alarm
    #[arg(long, value_name = "PIXELS", requires = "truth", default_value_t = 0)]
    halo: usize,
    /// Save the maps (.npz, .npy, GeoTIFF: .tif, or ENVI: .img, .hdr)
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Save the list of flagged pixels
    #[arg(long, value_name = "OUT.csv|OUT.parquet")]
    detections: Option<PathBuf>,
    /// Save the objects that they form, with map coordinates if the scene has any
    #[arg(long, value_name = "OUT.csv|OUT.parquet|OUT.geojson")]
    objects: Option<PathBuf>,
    /// Draw the p-values, with the detections in colour
    #[arg(long, value_name = "OUT.png|OUT.svg")]
    plot: Option<PathBuf>,
}

/// What those options name, checked before the work starts.
pub struct Outputs {
    truth: Option<Vec<f64>>,
    halo: usize,
    maps: Option<Destination>,
    detections: Option<Destination>,
    objects: Option<Destination>,
    plot: Option<Destination>,
}

/// A scene that is ready to be scored.
pub struct Prepared<'a, T> {
    pub detector: &'a Detector<T>,
    pub preparation: Preparation<T>,
    pub scene: &'a Scene<'a, T>,
    pub calibration: Option<&'a Scene<'a, T>>,
    /// Whether the background is of clean data.
    pub is_clean: bool,
    pub notice: Option<Notice>,
}

impl OutputArgs {
    /// For the pixels of `scene`. No output may be one of the `sources`, to which the truth is added.
    pub fn open(&self, scene: (&Array, &MapInfo), sources: &mut Vec<PathBuf>) -> Result<Outputs> {
        let truth = self.truth.as_ref().map(|name| read_per_row(name, scene, sources));
        let truth = truth.transpose().context("--truth")?;
        let map_endings = ["npz", "npy", "tif", "tiff", "img", "dat", "bsq", "hdr"];
        Ok(Outputs {
            truth,
            halo: self.halo,
            maps: output::destination(self.output.as_ref(), &map_endings, sources)
                .context("-o saves the maps, and --detections the list")?,
            detections: output::destination(
                self.detections.as_ref(),
                &["csv", "parquet"],
                sources,
            )?,
            objects: output::destination(
                self.objects.as_ref(),
                &["csv", "parquet", "geojson", "json"],
                sources,
            )?,
            plot: output::destination(self.plot.as_ref(), &["png", "svg"], sources)?,
        })
    }
}

impl Outputs {
    /// Scores, calibrates, saves and reports. The scene has the pixels of `input`.
    pub fn produce<T: FileScalar>(
        self,
        scan: Prepared<T>,
        input: &Input,
        global: &Global,
    ) -> Result<()> {
        let Prepared { detector, preparation, scene, .. } = &scan;
        let (dataset, shape) = (&input.dataset, input.dataset.array.row_shape());
        let folder = self.maps.as_ref().and_then(|maps| maps.path().parent());
        let scores_each = detector.target.as_ref().is_some_and(|target| target.scores_each);
        let mut maps = Maps::new(shape, scores_each, preparation.layers(), folder)?;
        ensure!(
            maps.shape.len() < 3
                || self.maps.as_ref().is_none_or(|own| matches!(
                    own.format(),
                    Some(OutputFormat::Npz | OutputFormat::Npy)
                )),
            "an image's maps of each signature are saved as .npz or .npy"
        );
        Progress::new("scanning", Some(dataset.array.rows())).run(|control| {
            preparation
                .score_strips(scene, 0..scene.shape()[0], control, |strip| maps.append(strip))
        })?;
        let (_, findings) = Progress::new("calibrating", None)
            .run(|control| preparation.conclude(maps.for_conclusion(), scan.calibration, control))
            .map_err(|error| error.with_cause(maps.first_failure.as_deref()))?;

        let found = detections(maps.p_value(), findings.cutoff)?;
        let objects = Objects::new(&maps, findings.cutoff, &dataset.map_info)?;
        let truth = self.truth.map(|mut truth| {
            let by_object = ObjectEvaluation::new(&objects.found, &mut truth, shape, self.halo)?;
            anyhow::Ok(Truth {
                by_pixel: Evaluation::new(maps.p_value(), &truth, findings.cutoff)?,
                by_object,
            })
        });
        let tested = Tested::new(&findings, &detector.policy);
        let report = Report::new(
            detector,
            (preparation, scan.is_clean),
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
            notices.chain(scan.notice.clone()).chain(findings.notices()),
            &Names { noun: report.cell_name(), ..input.names() },
        );
        self.maps.iter().try_for_each(|destination| maps.save(destination, &dataset.map_info))?;
        self.detections.iter().try_for_each(|destination| report.save_detections(destination))?;
        self.objects.iter().try_for_each(|destination| objects.save(destination))?;
        if let Some(destination) = &self.plot {
            picture::draw(&maps, &objects.found, findings.cutoff).save(destination)?;
        }
        output::report(global, &report, |out| report.write(out))
    }
}
