//! `mest outliers`: the rows that lie too far out, at a given false-alarm rate.

mod background;
mod causes;
mod cell_map;
mod files;
mod follow;
mod groups;
mod options;
mod plot;
mod summary;
mod tables;

use anyhow::{Context, Result, ensure};
use ces_models::{Complex64, Field};
use mest_core::{Estimator, Notice, Omission, Samples};
use mest_mahalanobis::{Detection, Detector, Error, FittedDetector, Report, SavedDetector};

use self::background::Background;
use self::files::Files;
pub use self::options::OutliersArgs;
use self::summary::Summary;
use crate::estimator_args::apply;
use crate::fitting::{Skipped, explain};
use crate::global_args::Global;
use crate::input::data::{FileScalar, Input};
use crate::output;
use crate::pictures::chart::Chart;
use crate::progress::Progress;
use crate::testing::Tested;

pub struct Run<'a> {
    args: &'a OutliersArgs,
    global: &'a Global,
    files: Files,
    detector: Detector,
}

impl OutliersArgs {
    pub fn run(&self, global: &Global) -> Result<()> {
        let mut sources = Vec::from_iter(self.detector.clone());
        let mut options = self.estimator.options(&mut sources)?;
        options.name.take_if(|name| name.eq_ignore_ascii_case("auto"));
        let named = (!options.is_empty()).then(|| apply(&options, Estimator::mcd())).transpose()?;
        ensure!(
            named.as_ref().is_none_or(Estimator::has_data_units),
            "--scale must be median: only distances in the data's units have a null law"
        );
        ensure!(
            named.is_none() || self.detector.is_none(),
            "--detector is trained already, and takes no estimator"
        );
        ensure!(
            self.calibration.is_none() || self.calibration != self.train,
            "--calibration needs other rows than --train"
        );
        let saved = self.detector.as_deref().map(files::read_detector).transpose()?;
        let detector = Detector::new().with_policy(self.policy.policy(global));
        let detector = named.into_iter().fold(detector, Detector::with_estimator);
        let run = Run {
            args: self,
            global,
            files: Files::open(self, saved.as_ref(), sources)?,
            detector,
        };
        match saved {
            Some(SavedDetector::Real(saved)) => run.with_saved(saved),
            Some(SavedDetector::Complex(saved)) => run.with_saved(saved),
            None if run.files.fitted().field() == Field::Real => run.fitting::<f64>(),
            None => run.fitting::<Complex64>(),
        }
    }
}

impl Run<'_> {
    fn with_saved<T: FileScalar>(&self, saved: FittedDetector<T>) -> Result<()> {
        let (pfa, correction) = self.args.policy.rate_or(saved.policy());
        let detector = saved.at_rate(pfa, correction)?;
        self.test_new_rows(Background::saved(&detector), detector)
    }

    fn fitting<T: FileScalar>(&self) -> Result<()> {
        let (Self { args, detector, files, .. }, input) = (self, self.files.fitted());
        let samples = input.samples::<T>();
        let estimator = detector.estimator(&samples)?;
        let explained = |error| match error {
            Error::Fit(error) => explain(error, input, &samples, estimator.as_ref()),
            other => other.into(),
        };
        let progress = Progress::new("fitting and calibrating", None);
        if let Some(window) = args.trailing {
            let found = progress.run(|control| detector.trailing(&samples, window, control));
            let (report, notices) = found.map_err(explained)?;
            let skipped = Skipped::of_test(input, samples.presence().left_out, notices);
            return self.finish::<T>(
                Background::trailing(estimator, samples.dim(), window),
                &report,
                &skipped,
                None,
            );
        }
        let labels = input.labels();
        if files.train.is_none() && labels.is_none() && args.save.is_none() && args.cells.is_empty()
        {
            let (screened, report) =
                progress.run(|control| detector.report(&samples, control)).map_err(explained)?;
            let skipped = Skipped::of_own_rows(input, &screened, &report);
            return self.finish::<T>(
                Background::own(estimator, &screened, &report),
                &report,
                &skipped,
                None,
            );
        }

        let found = progress.run(|control| {
            let own = match &labels {
                Some(labels) => detector.fit_by(&samples, labels, control),
                None if args.save.is_some() || !args.cells.is_empty() => {
                    detector.fit(&samples, control)
                }
                None => {
                    let (mut screened, report, fitted) = detector.train(&samples, control)?;
                    let trained = fitted.calibrate(&samples, &mut screened.notices, control)?;
                    return Ok((screened, report, trained));
                }
            };
            own.map(|Detection { screened, report, detector, .. }| (screened, report, detector))
        });
        let found = found.map_err(explained);
        let (screened, report, mut trained) =
            if files.train.is_some() { found.context("--train") } else { found }?;
        trained.columns.clone_from(&input.dataset.column_names);
        trained.label_column.clone_from(&args.by);
        let skipped = Skipped::of_own_rows(input, &screened, &report);
        let background = Background::own(estimator, &screened, &report).trained(&trained);
        if files.train.is_some() {
            return self.test_new_rows(background.for_new_rows(&trained), trained);
        }
        files.save_detector(&trained)?;
        self.finish(background, &report, &skipped, Some(&trained))
    }

    fn test_new_rows<T: FileScalar>(
        &self,
        background: Background,
        mut detector: FittedDetector<T>,
    ) -> Result<()> {
        if let Some(clean) = &self.files.calibration {
            detector = detector.conformal(&clean.samples())?;
        }
        self.files.save_detector(&detector)?;
        let Some(input) = &self.files.tested else {
            return follow::run(&detector, self.args, self.global);
        };
        let samples: Samples<T> = input.samples();
        let (report, notice) = match (input.labels(), self.args.persist) {
            (Some(labels), None) => detector.test_by(&samples, &labels)?,
            (_, Some(rule)) => {
                ensure!(detector.labels().len() == 0, "--persist takes no detector with labels");
                (detector.test_persistent(&samples, rule)?, None)
            }
            (None, None) => (detector.test(&samples)?, None),
        };
        let gaps = samples.presence();
        let partial = (!gaps.partial.is_empty())
            .then_some(Notice::Incomplete { rows: gaps.partial, are_fitted: true });
        let notices = [Notice::left_out(Omission::Missing, &gaps.left_out), partial, notice];
        let skipped =
            Skipped::of_test(input, gaps.left_out, notices.into_iter().flatten().collect());
        self.finish(background, &report, &skipped, Some(&detector))
    }

    fn finish<T: FileScalar>(
        &self,
        background: Background,
        report: &Report,
        skipped: &Skipped,
        detector: Option<&FittedDetector<T>>,
    ) -> Result<()> {
        let (files, mut policy) = (&self.files, self.args.policy.policy(self.global));
        let input: &Input = files.tested.as_ref().context("there is no file to test")?;
        if let Some(detector) = detector {
            (policy.pfa, policy.correction) = self.args.policy.rate_or(detector.policy());
            policy.law = if self.args.detector.is_some() { detector.law() } else { policy.law };
        }
        output::notices(report.notices(), &input.names());
        if let Some(detector) = detector.filter(|_| !files.cells.is_empty()) {
            let p_values = detector.cell_p_values(&input.samples()).context("--cells")?;
            files
                .cells
                .iter()
                .try_for_each(|cells| tables::save_cells(cells, input, &p_values, policy.pfa))?;
        }
        if let Some(destination) = &files.table {
            tables::save_rows(destination, input, report)?;
        }
        if let Some(destination) = &files.plot {
            plot::Plot::new(input, report, background.is_in_time()).save(destination)?;
        }
        let (tested, columns) = (Tested::new(report, &policy), input.column_names());
        let summary =
            Summary::new(background, (input, &columns), report, tested, skipped, self.args.persist);
        output::report(self.global, &summary, |out| summary.write(out))
    }
}
