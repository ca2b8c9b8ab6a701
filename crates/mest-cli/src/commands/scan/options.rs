//! The options of `mest scan`, and the detector that they describe.

use std::path::PathBuf;

use anyhow::Result;
use ces_models::Scalar;
use clap::Args;
use mest_detect::{Detector, Window, default_estimator};

use super::outputs::OutputArgs;
use super::target_args::TargetArgs;
use crate::estimator_args::{EstimatorArgs, apply};
use crate::global_args::Global;
use crate::input::args::InputArgs;
use crate::testing::PolicyArgs;
use crate::widths::Widths;

#[derive(Args)]
pub struct ScanArgs {
    /// An image (rows × columns × bands) or a series (cells × variables). Several stack as bands
    #[arg(required = true)]
    pub(super) cube: Vec<PathBuf>,
    /// The full, odd width of each pixel's background, or HEIGHTxWIDTH [default: the whole scene,
    /// and for anomalies with no other option a few windows too]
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
    /// A clean scene with the same bands, to fit the background to and to learn the law from
    #[arg(long, value_name = "FILE", conflicts_with_all = ["background", "by"])]
    pub(super) train: Option<PathBuf>,
    /// A map that is 0 where there may be targets: the other pixels serve as --train does
    #[arg(long, value_name = "MASK[:VAR]", conflicts_with = "by")]
    pub(super) background: Option<String>,
    /// A clean scene with the same bands, for conformal p-values that hold under any law
    #[arg(long, value_name = "FILE", conflicts_with = "law")]
    pub(super) calibration: Option<PathBuf>,
    /// A map of classes: each pixel's background is the pixels of its class
    #[arg(long, value_name = "LABELS[:VAR]", conflicts_with_all = ["window", "calibration"])]
    pub(super) by: Option<String>,
    #[command(flatten)]
    pub(super) outputs: OutputArgs,
    #[command(flatten)]
    pub(super) target: TargetArgs,
    #[command(flatten)]
    estimator: EstimatorArgs,
    #[command(flatten)]
    pub(super) input: InputArgs,
}

impl ScanArgs {
    /// Without its target, for a scene with so many `axes` beside its bands. The files that the
    /// options name are added to `sources`.
    pub(super) fn detector<T: Scalar>(
        &self,
        axes: usize,
        global: &Global,
        sources: &mut Vec<PathBuf>,
    ) -> Result<Detector<T>> {
        let options = self.estimator.options(sources)?;
        let mut detector =
            Detector::new(apply(&options, default_estimator(self.window.is_some()))?);
        // A burst's background is the other ranges of the same burst.
        let is_along_range = self.input.block.is_some() && axes == 2;
        let size = if is_along_range { Widths::as_line } else { Widths::as_square };
        detector.window = self
            .window
            .map(|outer| Window { outer: size(outer), guard: self.guard.map_or([1, 1], size) });
        (detector.components, detector.combines) = (self.components, options.is_empty());
        (detector.policy, detector.keeps_repeats) =
            (self.policy.policy(global), self.input.keep_repeats);
        Ok(detector)
    }
}
