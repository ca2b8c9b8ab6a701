//! Clean pixels' scores from fits that did not see them, which is what a tested pixel's are like.

use ces_models::Scalar;
use mest_core::{Control, FitError, spread_rows};
use mest_mahalanobis::Coverage;

use crate::{DetectError, Preparation, Scene};

/// As for a table. They are contiguous, since neighbours are alike.
const FOLDS: usize = 5;
/// With this many pixels for each variable, a fit has not learnt any one of them.
const AMPLE_PIXELS: usize = 2000;
/// As many as a law is learnt from.
const MOST_SCORES: usize = 1 << 20;

impl<T: Scalar> Preparation<T> {
    /// With their strata. `pixels` are the `clean` scene's survey, in the working coordinates. There are
    /// none if a part of those cannot be fitted.
    pub(super) fn held_out_scores(
        &self,
        clean: &Scene<T>,
        pixels: &[T],
        control: &Control,
    ) -> Result<Vec<(f64, u32)>, DetectError> {
        let (dim, mut found) = (self.coordinates(), Vec::new());
        let mut keep = |scored: Vec<(f64, u32)>, of_all: usize| {
            let taken = spread_rows(scored.len(), (scored.len() * MOST_SCORES).div_ceil(of_all));
            let taken = taken.map(|at| scored[at]).filter(|own| !own.0.is_nan());
            found.extend(taken.map(|(score, stratum)| (score.min(f64::MAX), stratum)));
        };
        let ([rows, columns], count, depth) =
            (clean.shape(), pixels.len() / dim, self.layers().depth);
        if self.detector.window.is_some() || count >= AMPLE_PIXELS * dim {
            self.score_strips(clean, 0..rows, control, |strip| {
                keep(strip.score.into_iter().zip(strip.strata).collect(), rows * columns * depth);
            })?;
            return Ok(found);
        }
        for fold in 0..FOLDS {
            let [start, end] = [fold, fold + 1].map(|edge| count * edge / FOLDS * dim);
            let others = [&pixels[..start], &pixels[end..]].concat();
            let fit =
                match self.detector.estimator.fit_screened(&self.samples_of(&others)?, control) {
                    Ok(screened) if screened.fit.rank() == self.dim() => screened.fit,
                    Err(FitError::Cancelled) => return Err(FitError::Cancelled.into()),
                    _ => return Ok(Vec::new()),
                };
            let (background, own) = (fit.ellipsoid(), pixels[start..end].to_vec());
            // One size for all folds spares the laws of sizes that differ by one.
            let samples = (self.samples * (FOLDS - 1) / FOLDS)
                .max(self.detector.estimator.fewest_samples(self.dim()));
            let entries =
                self.entries(background, samples, own, &Coverage::of(background), None)?;
            keep(
                entries.iter().map(|entry| (entry.score, entry.stratum())).collect(),
                count * depth,
            );
        }
        Ok(found)
    }
}
