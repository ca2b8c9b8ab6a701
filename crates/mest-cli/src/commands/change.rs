//! `mest change`: what changed between dates of a scene.

use anyhow::{Context, Result, anyhow, ensure};
use ces_models::{Complex64, Field};
use clap::Args;
use mest_detect::{Change, Detector, Scene, Sensor};
use mest_io::{Array, Dataset};

use super::scan::outputs::{OutputArgs, Prepared};
use crate::global_args::Global;
use crate::input::args::InputArgs;
use crate::input::data::{FileScalar, Input, rows_of};
use crate::progress::Progress;
use crate::testing::PolicyArgs;
use crate::widths::Widths;

#[derive(Args)]
#[command(mut_arg("groups", |groups| groups.hide(true)))]
pub struct ChangeArgs {
    /// The dates in order, on one grid: each is rows × columns × bands, or rows × columns.
    /// A+B stacks a date's files as its bands
    #[arg(value_name = "FILE[:VAR]", num_args = 2.., required = true)]
    dates: Vec<String>,
    /// What made the images [default: sar for complex data, over two dates, one or two bands, or
    /// up to four with speckle and a --window]
    #[arg(long, value_name = "optical|sar")]
    sensor: Option<Sensor>,
    /// The full, odd width of each pixel's window, or HEIGHTxWIDTH [default: 7 for sar, 1 for optical]
    #[arg(long, value_name = "W")]
    window: Option<Widths>,
    #[command(flatten)]
    policy: PolicyArgs,
    #[command(flatten)]
    outputs: OutputArgs,
    #[command(flatten)]
    input: InputArgs,
}

impl ChangeArgs {
    pub fn run(&self, global: &Global) -> Result<()> {
        let load =
            |(date, name): (usize, &String)| self.input.load_one_of(name, date == 0, as_image);
        let dates = self.dates.iter().enumerate().map(load).collect::<Result<Vec<_>>>()?;
        for (name, date) in self.dates.iter().zip(&dates).skip(1) {
            check_alike(&dates[0].dataset, &date.dataset)
                .with_context(|| format!("{name} does not go with {}", self.dates[0]))?;
        }
        let run = match dates[0].field() {
            Field::Real => Self::run_in::<f64>,
            Field::Complex => Self::run_in::<Complex64>,
        };
        run(self, &dates, global)
    }

    fn run_in<T: FileScalar>(&self, dates: &[Input], global: &Global) -> Result<()> {
        let (first, has_data) = (&dates[0].dataset.array, dates[0].has_data()?);
        let mut sources =
            Vec::from_iter(dates.iter().flat_map(|date| date.dataset.sources.clone()));
        let outputs = self.outputs.open((first, &dates[0].dataset.map_info), &mut sources)?;
        let pixels = dates.iter().map(|date| rows_of::<T>(&date.dataset.array)).collect();
        let scene = Scene::of_dates(pixels, first.shape()[1])?;
        let scene = has_data.as_deref().into_iter().try_fold(scene, Scene::with_mask)?;

        let change = Change::new(dates.len()).with_sensor(self.sensor);
        let mut detector =
            Detector::of_change(change.with_window(self.window.map(Widths::as_square)));
        (detector.policy, detector.keeps_repeats) =
            (self.policy.policy(global), self.input.keep_repeats);
        let preparation =
            Progress::new("surveying", None).run(|control| detector.prepare(&scene, control))?;
        let prepared = Prepared {
            detector: &detector,
            preparation,
            scene: &scene,
            calibration: None,
            is_clean: false,
            notice: None,
        };
        outputs.produce(prepared, &dates[0], global)
    }
}

fn as_image(array: Array) -> Result<Array> {
    let image = match array.shape().len() {
        2 => array.as_one_band(),
        axes => (axes == 3).then(|| array.clone()),
    };
    image.with_context(|| {
        format!(
            "a date is rows × columns × bands, or a whole image of rows × columns, not the shape {:?}",
            array.shape()
        )
    })
}

fn check_alike(first: &Dataset, other: &Dataset) -> Result<()> {
    let (shape, own) = (first.array.shape(), other.array.shape());
    ensure!(own == shape, "its shape is {own:?}, and not {shape:?}");
    ensure!(first.array.is_complex() == other.array.is_complex(), "only one of them is complex");
    let bands = |date: &Dataset| date.kept_columns.as_ref().map(|kept| kept.positions.clone());
    ensure!(
        bands(first).zip(bands(other)).is_none_or(|(first, other)| first == other),
        "they mark other bands as bad: --exclude leaves those of both out"
    );
    first.map_info.difference(&other.map_info, shape).map_or(Ok(()), |how| Err(anyhow!(how)))
}
