//! A background from the estimator that the user names.

use ces_models::{Law, Scalar};
use mest_core::{
    Control, Ellipsoid, Estimator, FitError, Notice, Omission, Samples, Screened, equivalent_size,
};

use super::background::{Background, skip_unweighted};
use super::folds::{Draws, FOLDS, held_out, in_fold_order, undrawn};
use crate::learn::strata::Outliers;
use crate::{
    Coverage, Distances, Error, FittedDetector, LawChoice, Policy, Report, StandIn, Tested,
};

pub struct NamedFit<T> {
    ellipsoid: Ellipsoid<T>,
    /// Those of the training rows, and their law.
    p_values: Vec<f64>,
    law: LawChoice,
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
    ) -> Result<(Self, Screened<T>, Report), Error> {
        let weights = reliabilities(samples)?;
        samples.require_room(0, 12)?;
        let samples = &samples.clone().with_any_weights(weights.as_deref());
        let mut screened = estimator.fit_screened(samples, control)?;
        let stand_in = StandIn::of_fit(estimator, &screened, samples, control)?;
        let (background, weights) =
            (Background::new(screened.fit.ellipsoid().clone()), screened.row_weights(samples));
        let mut distances = screened.fit.squared_distances().to_vec();
        skip_unweighted(&mut distances, samples);
        let (model, draws) =
            (Distances::new(&stand_in, Tested::Training), Draws::new(samples.weights()));
        let calibrate = |distances: &[f64]| {
            let drawn = draws.repeat(distances.iter().copied().enumerate());
            let scored = drawn.map(|distance| (distance, stand_in.samples() as u32));
            policy.calibrate(&model, scored, control)
        };

        let gaps = samples.presence();
        if !gaps.partial.is_empty() {
            let (scored, coverage) =
                (background.in_cells(samples, &gaps.usable)?, background.coverage());
            let law = match policy.law.is_learnt() {
                true => coverage.guide(&scored)?,
                false => calibrate(&distances)?.null_law().clone(),
            };
            let equivalents = coverage.equivalents(&law)?;
            for (row, &(distance, cells)) in gaps.usable.iter().zip(&scored) {
                if gaps.partial.binary_search(row).is_ok() {
                    distances[*row] = equivalents.of(distance, cells);
                }
            }
            if screened.missing != gaps.left_out {
                let notices = &mut screened.notices;
                notices.retain(|own| {
                    !matches!(own, Notice::LeftOut { reason: Omission::Missing, .. })
                });
                notices.extend(Notice::left_out(Omission::Missing, &gaps.left_out));
                notices.push(Notice::Incomplete { rows: gaps.partial, are_fitted: false });
            }
        }
        let calibration = calibrate(&distances)?;
        let mut report = Report::new(distances, &calibration, policy);
        report.causes =
            background.causes(samples, &report.outliers, &report.null_law, policy.pfa)?;
        let (ellipsoid, p_values) = (background.ellipsoid, report.p_values.clone());
        let (law, gap) = (report.law, calibration.gap());
        Ok((Self { ellipsoid, p_values, law, stand_in, weights, gap }, screened, report))
    }

    /// Those that were tested, in the order of the folds.
    pub fn rows(&self, samples: &Samples<T>) -> Vec<usize> {
        let tested = (0..self.p_values.len()).filter(|&row| !self.p_values[row].is_nan());
        in_fold_order(samples, tested.collect())
    }

    /// The detector for new rows, and the p-values of the held-out training rows.
    pub fn detector(
        &self,
        samples: &Samples<T>,
        policy: &Policy,
        control: &Control,
    ) -> Result<(FittedDetector<T>, Vec<f64>), Error> {
        let stratum = self.stand_in.samples();
        let model = Distances::new(&self.stand_in, Tested::New);
        let (size, rows) = (stratum * (FOLDS - 1) / FOLDS, self.rows(samples));
        let fewest = self.stand_in.estimator().fewest_samples(self.ellipsoid.rank());
        let (policy, scores) = match self.law {
            _ if !policy.law.is_learnt() => (*policy, Vec::new()),
            _ if size > fewest => (*policy, self.held_out(samples, &rows, size, control)?),
            // Without a row to spare, the fit's own noise outweighs the data's tail.
            LawChoice::Empirical => (Policy { law: Law::Gaussian.into(), ..*policy }, Vec::new()),
            law => (Policy { law, ..*policy }, Vec::new()),
        };
        let scored = scores.iter().map(|&(_, score)| (score, size as u32));
        let (strata, outliers) = ([stratum as u32].into_iter(), Some(Outliers::None));
        let calibration = policy.calibrate_for(&model, scored, strata, outliers, control)?;

        let mut background = Background::new(self.ellipsoid.clone());
        background.coverage = Some(self.coverage(stratum));
        let policy = Policy { law: calibration.law(), ..policy };
        let detector = FittedDetector::new(background, calibration.null_law().clone(), policy);
        Ok((detector, calibration.law_of(size as u32).p_values(&undrawn(&scores, |_| 1))))
    }

    /// For rows that a fit of this `size` did not see.
    fn coverage(&self, size: usize) -> Coverage {
        let is_plain = self.stand_in.estimator().solves_plain_equation();
        Coverage::of(&self.ellipsoid).beside(is_plain.then_some(size))
    }

    /// The drawn `rows` short of the gap, each with its distance from a fit of this `size`, without its fold.
    fn held_out(
        &self,
        samples: &Samples<T>,
        rows: &[usize],
        size: usize,
        control: &Control,
    ) -> Result<Vec<(usize, f64)>, Error> {
        let (p_values, whole) = (&self.p_values, &self.ellipsoid);
        let (mut drawn, mut scored, draws) =
            (Vec::new(), Vec::new(), Draws::new(samples.weights()));
        for fold in 0..FOLDS {
            let mut weights = self.weights.clone();
            let unseen = held_out(rows, |row| samples.weight(row), fold);
            unseen.iter().for_each(|&row| weights[row] = 0.0);
            let others = samples.clone().with_weights(&weights).with_start(whole);
            let fit =
                self.stand_in.estimator().fit_screened(&others.keeping_repeats(true), control);
            if matches!(fit, Err(FitError::Cancelled)) {
                return Err(FitError::Cancelled.into());
            }
            // A fold may hold all the rows in which some column varies.
            let fit = fit
                .as_ref()
                .ok()
                .map(|own| own.fit.ellipsoid())
                .filter(|fit| fit.rank() == whole.rank());
            let clean =
                draws.rows(unseen.iter().copied().filter(|&row| Some(p_values[row]) > self.gap));
            let background = Background::new(fit.unwrap_or(whole).clone());
            scored.extend(background.in_cells(samples, &clean)?);
            drawn.extend(clean);
        }
        Ok(drawn.into_iter().zip(self.coverage(size).completed(&scored)?).collect())
    }
}

/// Each row is one test, so its weight says how reliable it is and not how often it occurs. The
/// weights are scaled to add up to the number of equal ones that they are worth.
pub fn reliabilities<T: Scalar>(samples: &Samples<T>) -> Result<Option<Vec<f64>>, FitError> {
    samples.validate()?;
    Ok(samples.weights().map(|weights| {
        let (size, total) = (equivalent_size(weights) as f64, weights.iter().sum::<f64>());
        weights.iter().map(|weight| weight * size / total).collect()
    }))
}
