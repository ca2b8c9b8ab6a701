//! The files that `mest outliers` reads and writes, all checked before the work starts.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use ces_models::Field;
use mest_io::Destination;
use mest_mahalanobis::{FittedDetector, SavedDetector};

use super::options::OutliersArgs;
use crate::input::data::{FileScalar, Input, describe_columns};
use crate::output;

pub struct Files {
    /// Unless it is followed.
    pub tested: Option<Input>,
    pub train: Option<Input>,
    pub calibration: Option<Input>,
    pub table: Option<Destination>,
    pub cells: Vec<Destination>,
    pub plot: Option<Destination>,
    detector: Option<Destination>,
}

/// What a detector was trained on, which other rows must be like.
struct Variables<'a> {
    option: &'static str,
    field: Field,
    names: &'a [String],
    count: usize,
    label: Option<&'a str>,
}

pub fn read_detector(path: &Path) -> Result<SavedDetector> {
    let read = || anyhow::Ok(SavedDetector::from_json(&std::fs::read(path)?)?);
    read().with_context(|| format!("--detector: {}", path.display()))
}

impl Files {
    pub fn open(
        args: &OutliersArgs,
        saved: Option<&SavedDetector>,
        mut sources: Vec<PathBuf>,
    ) -> Result<Self> {
        let by = args.by.as_deref();
        let train = args.train.as_ref().map(|path| args.input.load_other(path, &[], by));
        let train = train.transpose().context("--train")?;
        let trained = match saved {
            Some(SavedDetector::Real(detector)) => Some(Variables::saved(detector, by)?),
            Some(SavedDetector::Complex(detector)) => Some(Variables::saved(detector, by)?),
            None => train.as_ref().map(|train| Variables::of(train, by)),
        };
        let (names, label) = trained.as_ref().map_or((&[][..], by), |own| (own.names, own.label));
        let alike =
            |input: Result<Input>| trained.iter().try_fold(input?, |input, own| own.matched(input));
        let tested = (!args.follow).then_some(&args.file);
        let tested =
            tested.map(|path| alike(args.input.load_tested(path, names, label))).transpose()?;
        let calibration =
            args.calibration.as_ref().map(|path| alike(args.input.load_other(path, names, None)));
        let calibration = calibration.transpose().context("--calibration")?;

        let inputs = [&tested, &train, &calibration].into_iter().flatten();
        sources.extend(
            inputs
                .flat_map(|input| input.dataset.sources.clone())
                .chain(args.file.first().filter(|_| args.follow).cloned()),
        );
        let written = Vec::from_iter(
            [&args.output, &args.plot, &args.save].into_iter().flatten().chain(&args.cells),
        );
        let is_repeated = |at: usize| written[..at].contains(&written[at]);
        ensure!(!(0..written.len()).any(is_repeated), "two results cannot go to one file");
        let cells = args
            .cells
            .iter()
            .map(|path| Destination::ending_in(path, &["csv", "parquet", "svg", "png"], &sources));
        Ok(Self {
            table: output::destination(args.output.as_ref(), &["csv", "parquet", "npz"], &sources)?,
            cells: cells.collect::<Result<_, _>>()?,
            plot: output::destination(args.plot.as_ref(), &["svg", "png"], &sources)?,
            detector: output::destination(args.save.as_ref(), &["json"], &sources)?,
            tested,
            train,
            calibration,
        })
    }

    /// # Panics
    /// With a saved detector, since nothing is then fitted.
    pub fn fitted(&self) -> &Input {
        self.train.as_ref().or(self.tested.as_ref()).expect("--follow needs --train or --detector")
    }

    pub fn save_detector<T: FileScalar>(&self, detector: &FittedDetector<T>) -> Result<()> {
        let save = |file: &Destination| file.write_with(|out| output::write_json(out, detector));
        Ok(self.detector.iter().try_for_each(save)?)
    }
}

impl<'a> Variables<'a> {
    fn of(train: &'a Input, label: Option<&'a str>) -> Self {
        let (names, count) = (&train.dataset.column_names[..], train.dataset.array.columns());
        Self { option: "--train", field: train.field(), names, count, label }
    }

    fn saved<T: FileScalar>(detector: &'a FittedDetector<T>, by: Option<&'a str>) -> Result<Self> {
        let label = by.or(detector.label_column.as_deref());
        ensure!(
            label.is_some() == (detector.labels().len() > 0),
            "--detector: one that was trained with labels needs --by, and no other takes it"
        );
        let (names, count) = (&detector.columns[..], detector.ellipsoid().dim());
        Ok(Self { option: "--detector", field: T::FIELD, names, count, label })
    }

    /// Other columns would give wrong distances without any other sign.
    fn matched(&self, mut other: Input) -> Result<Input> {
        let Self { option, field, names, count, .. } = *self;
        other.keep_columns(names);
        ensure!(
            field == other.field(),
            "{option}: its data is {field}, but the data to test is {}",
            other.field()
        );
        let remedy = match option {
            "--detector" => "it needs all of its own, even if some are empty",
            _ => "--columns picks the same from both",
        };
        let same_names = names
            .iter()
            .zip(&other.dataset.column_names)
            .all(|(a, b)| a.to_lowercase() == b.to_lowercase());
        ensure!(
            same_names && count == other.dataset.array.columns(),
            "{option}: its columns are {}, but those to test are {}; {remedy}",
            describe_columns(names, count),
            other.describe_columns()
        );
        Ok(other)
    }
}
