//! A background for each label, and one law for all of them.

use std::collections::BTreeMap;

use ces_models::Scalar;
use mest_core::{
    Control, Estimator, FitError, Floored, LabelFit, Notice, OwnFit, Samples, Standardised,
    fit_by_label, run_tasks,
};

use super::automatic::unsampled::Selection;
use super::background::Background;
use super::folds::{Draws, FOLDS, held_out, in_fold_order};
use super::named::reliabilities;
use crate::learn::strata::Outliers;
use crate::{
    Calibration, Coverage, Detection, Detector, Distances, Error, FittedDetector, Policy, Report,
    StandIn, Tested,
};

/// Each label's floored fit starts from the whole table's centre, which may be far.
const STEPS: usize = 30;

/// The usable rows of each label, in ascending order. An empty label is none.
fn members<'a, T: Scalar>(
    samples: &Samples<T>,
    labels: &'a [impl AsRef<str>],
) -> Result<BTreeMap<&'a str, Vec<usize>>, Error> {
    if labels.len() != samples.len() {
        let (labels, rows) = (labels.len(), samples.len());
        return Err(Error::Invalid(format!("there are {labels} labels for {rows} rows")));
    }
    let mut members: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for row in samples.presence().usable {
        members.entry(labels[row].as_ref()).or_default().push(row);
    }
    members.remove("");
    Ok(members)
}

/// How each label is fitted.
struct Labelling<'a, T> {
    samples: &'a Samples<'a, T>,
    estimator: Option<Estimator>,
    /// Its floors serve every label.
    table: Standardised<T>,
    coverage: Coverage,
    draws: Draws,
    control: &'a Control<'a>,
}

impl<T: Scalar> Labelling<'_, T> {
    fn fit(&self, members: &[Vec<usize>]) -> Result<Vec<Option<LabelFit<T>>>, FitError> {
        let Self { samples, table, control, .. } = self;
        let floored = |problem: &Samples<T>| {
            let own = table.alike(problem.gather(&Vec::from_iter(0..problem.len())));
            let weights = problem.weights().unwrap_or_default();
            let fit = Floored { steps: STEPS, start: None }.fit(&own, weights)?;
            Ok(OwnFit {
                ellipsoid: own.restore(&fit.ellipsoid)?,
                distances: fit.distances,
                samples: fit.rows,
            })
        };
        let fit_one = |(): &mut (), problem: &Samples<T>| {
            control.report(0).continue_value().map(|()| floored(problem)).ok_or(FitError::Cancelled)
        };
        match &self.estimator {
            Some(estimator) => estimator.fit_by_label(samples, members, control),
            None => {
                fit_by_label(samples, members, |all| run_tasks(all, control, |_| Ok(()), fit_one))
            }
        }
    }

    /// A floored fit's distances are from the other rows, much as a sample covariance's of new ones.
    fn stand_in(&self) -> StandIn<T> {
        let estimator = self.estimator.clone().unwrap_or(Estimator::scm());
        StandIn::new(&estimator, self.coverage.dim(), self.samples.len(), None)
    }

    fn stratum(&self, fit: &LabelFit<T>) -> u32 {
        let dim = self.coverage.dim();
        let least = self.estimator.as_ref().map_or(2 * dim + 2, |own| own.fewest_samples(dim));
        fit.fit.samples.max(least) as u32
    }

    fn background(&self, fit: &LabelFit<T>) -> Background<T> {
        let coverage = self.estimator.is_none().then(|| self.coverage.clone());
        Background { coverage, ..Background::new(fit.fit.ellipsoid.clone()) }
    }

    /// The laws of new rows, from the training rows that `is_clean`.
    fn calibrate_new_rows(
        &self,
        members: &[Vec<usize>],
        strata: impl Iterator<Item = u32>,
        is_clean: impl Fn(usize) -> bool,
        policy: &Policy,
    ) -> Result<Calibration, Error> {
        let scored =
            if policy.law.is_learnt() { self.held_out(members, is_clean)? } else { Vec::new() };
        let stand_in = self.stand_in();
        let model = Distances::new(&stand_in, Tested::New);
        policy.calibrate_for(&model, scored.into_iter(), strata, Some(Outliers::None), self.control)
    }

    /// The drawn rows' distances from fits without a fold of each label, and those fits' strata.
    fn held_out(
        &self,
        members: &[Vec<usize>],
        is_clean: impl Fn(usize) -> bool,
    ) -> Result<Vec<(f64, u32)>, Error> {
        let (mut scored, mut strata) = (Vec::new(), Vec::new());
        let folded =
            Vec::from_iter(members.iter().map(|rows| in_fold_order(self.samples, rows.clone())));
        for fold in 0..FOLDS {
            let weight = |row: usize| self.samples.weight(row);
            let unseen = Vec::from_iter(folded.iter().map(|rows| held_out(rows, weight, fold)));
            let mut is_held = vec![false; self.samples.len()];
            unseen.iter().copied().flatten().for_each(|&row| is_held[row] = true);
            let without = |rows: &Vec<usize>| {
                Vec::from_iter(rows.iter().copied().filter(|&row| !is_held[row]))
            };
            let fits = match self.fit(&Vec::from_iter(members.iter().map(without))) {
                Err(FitError::Cancelled) => return Err(FitError::Cancelled.into()),
                fits => fits.unwrap_or_default(),
            };
            for (rows, fit) in unseen.into_iter().zip(&fits) {
                let Some(fit) = fit else { continue };
                let clean = self.draws.rows(rows.iter().copied().filter(|&row| is_clean(row)));
                scored.extend(self.background(fit).in_cells(self.samples, &clean)?);
                strata.resize(scored.len(), self.stratum(fit));
            }
        }
        Ok(self.coverage.completed(&scored)?.into_iter().zip(strata).collect())
    }
}

impl Detector {
    /// [`Self::fit`] with a background for each of the rows' `labels`. One with few rows borrows the
    /// scatter that is pooled over all. A row that is alone in its label, or whose label is empty, is
    /// tested against all rows together. [`FittedDetector::test_by`] tests new rows.
    ///
    /// # Errors
    /// As [`Self::fit`], or unless there is a label for each row and some have the same.
    pub fn fit_by<T: Scalar>(
        &self,
        samples: &Samples<T>,
        labels: &[impl AsRef<str>],
        control: &Control,
    ) -> Result<Detection<T>, Error> {
        samples.validate()?;
        samples.require_room(3, 42)?;
        let (names, members): (Vec<&str>, Vec<_>) = members(samples, labels)?.into_iter().unzip();
        if members.iter().all(|rows| rows.len() < 2) {
            return Err(Error::Invalid("no two rows have the same label".into()));
        }
        let ((mut screened, whole, fitted), policy) = (self.train(samples, control)?, &self.policy);
        let mut detector = fitted.calibrate(samples, &mut screened.notices, control)?;
        let weights = reliabilities(samples)?;
        let labelling = Labelling {
            samples: &samples.clone().with_any_weights(weights.as_deref()),
            draws: Draws::new(samples.weights()),
            estimator: self.estimator(samples)?,
            table: Standardised::new(
                samples,
                &Selection::new(samples, samples.presence().usable).rows,
            ),
            coverage: detector.background.coverage().beside(None),
            control,
        };
        let fits = labelling.fit(&members)?;
        let fitted = || {
            names
                .iter()
                .zip(&members)
                .zip(&fits)
                .filter_map(|((name, rows), fit)| Some((*name, rows, fit.as_ref()?)))
        };

        let (mut scored, mut strata) = (Vec::new(), Vec::new());
        for (_, rows, fit) in fitted() {
            let each = labelling
                .background(fit)
                .in_cells(samples, rows)?
                .into_iter()
                .zip(&fit.fit.distances);
            // A fit of whole rows alone gives the others no distance.
            scored.extend(
                each.map(|((partial, cells), &own)| {
                    (if own.is_nan() { partial } else { own }, cells)
                }),
            );
            strata.resize(scored.len(), labelling.stratum(fit));
        }
        let (own, stand_in) = (labelling.coverage.completed(&scored)?, labelling.stand_in());
        let tested = if labelling.estimator.is_some() { Tested::Training } else { Tested::New };
        let scored = own.iter().copied().zip(strata.iter().copied());
        let scored = fitted().flat_map(|label| label.1).copied().zip(scored);
        let drawn = labelling.draws.repeat(scored.clone());
        if drawn.clone().next().is_none() && samples.weights().is_some() {
            return Err(Error::Invalid(
                "the rows that share a label have next to no weight".into(),
            ));
        }
        let calibration = policy.calibrate(&Distances::new(&stand_in, tested), drawn, control)?;
        let (mut distances, mut p_values) = (whole.squared_distances, whole.p_values);
        let mut is_labelled = vec![false; samples.len()];
        for (row, (distance, stratum)) in scored {
            (distances[row], p_values[row]) = (distance, calibration.p_value(distance, stratum));
            is_labelled[row] = true;
        }

        let is_clean = |row: usize| Some(p_values[row]) > calibration.gap();
        let strata = fitted().map(|label| labelling.stratum(label.2));
        let of_new_rows = labelling.calibrate_new_rows(&members, strata, is_clean, policy)?;
        detector.policy.law = of_new_rows.law();
        for (name, _, fit) in fitted() {
            let law = of_new_rows.law_of(labelling.stratum(fit)).clone();
            let own = FittedDetector::new(labelling.background(fit), law, detector.policy);
            detector.labels.insert(name.into(), own);
        }
        (detector.dependence, detector.held_out) = (None, Vec::new());
        let mut report = Report::with_p_values(distances, p_values, &calibration, policy);
        report.causes = detector.causes_by(samples, labels, &report.outliers)?;

        let is_of_all_rows = |notice: &Notice| {
            matches!(
                notice,
                Notice::UsualGroups(_)
                    | Notice::Repeated { .. }
                    | Notice::Drift(_)
                    | Notice::ShortSeries { .. }
            )
        };
        screened.notices.retain(|notice| !is_of_all_rows(notice));
        let pooled =
            Vec::from_iter(fitted().filter(|label| label.2.is_pooled).map(|label| label.0.into()));
        let alone =
            (0..samples.len()).filter(|&row| !is_labelled[row] && !report.p_values[row].is_nan());
        screened.notices.extend((!pooled.is_empty()).then_some(Notice::Pooled(pooled)));
        screened.notices.extend(Notice::unlabelled(alone.collect()));
        Ok(Detection { screened, report, detector })
    }
}

impl<T: Scalar> FittedDetector<T> {
    /// [`Self::test`], each row against the background of its label. A row whose label has none is
    /// tested against all training rows together, and the notice names those.
    ///
    /// # Errors
    /// As [`Self::test`], or unless there is a label for each row.
    pub fn test_by(
        &self,
        samples: &Samples<T>,
        labels: &[impl AsRef<str>],
    ) -> Result<(Report, Option<Notice>), Error> {
        self.background.check(samples)?;
        members(samples, labels)?;
        let (mut distances, mut p_values) =
            (vec![f64::NAN; samples.len()], vec![f64::NAN; samples.len()]);
        let (parts, mut alone) = (self.by_label(labels, &samples.presence().usable), Vec::new());
        for (detector, rows) in &parts {
            let own = detector.squared_distances(&samples.alike(&samples.gather(rows)))?;
            for (&row, distance) in rows.iter().zip(own) {
                (distances[row], p_values[row]) = (distance, detector.null_law().p_value(distance));
            }
            alone.extend(rows.iter().filter(|_| std::ptr::eq(*detector, self)));
        }
        let commonest = parts.iter().max_by_key(|part| part.1.len()).map_or(self, |part| part.0);
        let mut report =
            Report::with_p_values(distances, p_values, &commonest.calibration(), &self.policy);
        report.causes = self.causes_by(samples, labels, &report.outliers)?;
        Ok((report, Notice::unlabelled(alone)))
    }

    /// The detector of each label among the ascending `rows`, with its rows.
    fn by_label(&self, labels: &[impl AsRef<str>], rows: &[usize]) -> Vec<(&Self, Vec<usize>)> {
        let mut parts: BTreeMap<Option<&String>, (&Self, Vec<usize>)> = BTreeMap::new();
        for &row in rows {
            let (name, own) = self.labels.get_key_value(labels[row].as_ref()).unzip();
            parts.entry(name).or_insert((own.unwrap_or(self), Vec::new())).1.push(row);
        }
        parts.into_values().collect()
    }

    fn causes_by(
        &self,
        samples: &Samples<T>,
        labels: &[impl AsRef<str>],
        rows: &[usize],
    ) -> Result<Vec<Vec<crate::Cause>>, Error> {
        let mut causes = BTreeMap::new();
        for (detector, rows) in self.by_label(labels, rows) {
            causes.extend(rows.iter().copied().zip(detector.causes(samples, &rows)?));
        }
        Ok(causes.into_values().collect())
    }
}
