//! A background from the estimator that the user names.

use ces_models::{Law, Scalar};
use mest_core::{Control, Estimator, FitError, Samples, Screened};

use super::fitted::skip_unweighted;
use super::folds::{FOLDS, held_out};
use crate::learn::strata::Outliers;
use crate::simulate::stand_in::equivalent_size;
use crate::{Calibration, Distances, Error, LawChoice, Policy, Report, StandIn, Tested};

pub struct NamedFit<T> {
    pub screened: Screened<T>,
    pub report: Report,
    stand_in: StandIn<T>,
    /// Those of the fit.
    weights: Vec<f64>,
    /// The largest p-value beyond a gap.
    gap: Option<f64>,
}

impl<T: Scalar> NamedFit<T> {
    /// Fits the rows, and tests them.
    pub fn new(
        estimator: &Estimator,
        samples: &Samples<T>,
        policy: &Policy,
        control: &Control,
    ) -> Result<Self, Error> {
        let weights = reliabilities(samples)?;
        let samples =
            &weights.iter().fold(samples.clone(), |rows, weights| rows.with_weights(weights));
        let screened = estimator.fit_screened(samples, control)?;
        let stand_in = StandIn::of_fit(estimator, &screened, samples, control)?;
        let mut distances = screened.fit.squared_distances().to_vec();
        skip_unweighted(&mut distances, samples);
        let scored = distances.iter().map(|&distance| (distance, stand_in.samples() as u32));
        let model = Distances { stand_in: &stand_in, tested: Tested::Training };
        let calibration = policy.calibrate(&model, scored, control)?;
        let report = Report::new(distances, &calibration, policy);
        let weights = screened.row_weights(samples);
        Ok(Self { screened, report, stand_in, weights, gap: calibration.gap() })
    }

    /// The law of a new row's distance.
    pub fn calibrate_new_rows(
        &self,
        samples: &Samples<T>,
        policy: &Policy,
        control: &Control,
    ) -> Result<Calibration, Error> {
        let stratum = self.stand_in.samples() as u32;
        let model = Distances { stand_in: &self.stand_in, tested: Tested::New };
        let size = self.stand_in.samples() * (FOLDS - 1) / FOLDS;
        let fewest = self.stand_in.estimator().fewest_samples(self.screened.fit.rank());
        let (policy, scored) = match self.report.law {
            _ if !policy.law.is_learnt() => (*policy, Vec::new()),
            _ if size > fewest => (*policy, self.held_out(samples, size as u32, control)?),
            // Without a row to spare, the fit's own noise outweighs the data's tail.
            LawChoice::Empirical => (Policy { law: Law::Gaussian.into(), ..*policy }, Vec::new()),
            law => (Policy { law, ..*policy }, Vec::new()),
        };
        let (strata, outliers) = ([stratum].into_iter(), Some(Outliers::None));
        policy.calibrate_for(&model, scored.into_iter(), strata, outliers, control)
    }

    /// The distance of each row short of the gap from a fit of this `size` without its fold.
    fn held_out(
        &self,
        samples: &Samples<T>,
        size: u32,
        control: &Control,
    ) -> Result<Vec<(f64, u32)>, Error> {
        let (p_values, whole) = (&self.report.p_values, &self.screened.fit);
        let rows: Vec<usize> = (0..p_values.len()).filter(|&row| !p_values[row].is_nan()).collect();
        let mut scored = Vec::with_capacity(rows.len());
        for fold in 0..FOLDS {
            let mut weights = self.weights.clone();
            held_out(&rows, fold).iter().for_each(|&row| weights[row] = 0.0);
            let others = samples.clone().with_weights(&weights).with_start(whole.ellipsoid());
            let fit = self.stand_in.estimator().fit_with(&others, control);
            if matches!(fit, Err(FitError::Cancelled)) {
                return Err(FitError::Cancelled.into());
            }
            // A fold may hold all the rows in which some column varies.
            let fit = fit.as_ref().ok().filter(|fit| fit.rank() == whole.rank()).unwrap_or(whole);
            let clean = held_out(&rows, fold).iter().filter(|&&row| Some(p_values[row]) > self.gap);
            scored.extend(clean.map(|&row| (fit.squared_distances()[row], size)));
        }
        Ok(scored)
    }
}

/// Each row is one test, so its weight says how reliable it is and not how often it occurs. The
/// weights are scaled to add up to the number of equal ones that they are worth.
fn reliabilities<T: Scalar>(samples: &Samples<T>) -> Result<Option<Vec<f64>>, FitError> {
    samples.validate()?;
    Ok(samples.weights().map(|weights| {
        let (size, total) = (equivalent_size(weights) as f64, weights.iter().sum::<f64>());
        weights.iter().map(|weight| weight * size / total).collect()
    }))
}
