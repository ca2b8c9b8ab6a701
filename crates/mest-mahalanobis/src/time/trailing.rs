//! Each row against the rows before it. Neither its fit nor its law sees a later row.

use std::ops::Range;

use ces_models::Scalar;
use mest_core::{
    Control, Ellipsoid, Estimator, FitError, Floored, FlooredFit, Notice, Omission, Samples,
    Screened, Standardised, Windows, equivalent_size, is_missing, median, run_tasks,
};

use crate::detector::background::Background;
use crate::detector::folds::Draws;
use crate::detector::named::reliabilities;
use crate::learn::strata::{Outliers, learn};
use crate::{
    Calibration, Cause, Coverage, Detector, Distances, Error, NullLaw, Policy, Report, StandIn,
    Tested,
};

/// The floors and the law are renewed this often in a window's length, or after this many rows.
const RENEWALS: usize = 4;
const SHORTEST_PERIOD: usize = 32;
/// A law is learnt from at most this many of the last scores.
const REMEMBERED: usize = 1 << 12;
/// Until there are so many, the first window's own rows help.
const FEWEST_SCORES: usize = 200;
/// From a cold start. After that, one step follows a window that has moved by a row.
const FIRST_STEPS: usize = 20;
const SHORTEST_WINDOW: usize = 3;
/// Windows are not kept, so a row gets its causes before its law is known: if it is beyond this tail
/// of the Gaussian law, as every flagged one is.
const EXPLAINED: f64 = 0.3;

/// A row against its own window.
struct Scored {
    distance: f64,
    cells: usize,
    causes: Vec<Cause>,
}

impl Detector {
    /// Tests each row against the `window` usable rows before it. The first ones get no p-value, and
    /// nor does a row whose window cannot be fitted.
    ///
    /// # Errors
    /// If an option is invalid, no row has a window, or the progress callback cancels.
    pub fn trailing<T: Scalar>(
        &self,
        samples: &Samples<T>,
        window: usize,
        control: &Control,
    ) -> Result<(Report, Vec<Notice>), Error> {
        samples.validate()?;
        samples.require_room(2, 32)?;
        let (gaps, dim, policy) = (samples.presence(), samples.dim(), &self.policy);
        let (rows, count) = (&gaps.usable, gaps.usable.len());
        if !(SHORTEST_WINDOW..count).contains(&window) {
            return Err(Error::Invalid(format!(
                "a trailing window needs at least {SHORTEST_WINDOW} rows, and fewer than the {count} usable ones, not {window}"
            )));
        }
        let values = samples.gather(rows);
        let weights = reliabilities(samples)?;
        let weights =
            Vec::from_iter(rows.iter().map(|&row| weights.as_ref().map_or(1.0, |own| own[row])));
        let series =
            Series { samples: samples.alike(&values), values: &values, weights, window, policy };
        let first_window = samples.alike(&values[..window * dim]);
        let estimator = self.estimator(&first_window)?;
        let period = (window / RENEWALS).max(SHORTEST_PERIOD);
        let periods = (window..count).step_by(period).map(|first| first..count.min(first + period));
        let mut scored = match &estimator {
            Some(estimator) => series.score_named(estimator, control)?,
            None => {
                let score = |(): &mut (), rows| series.score_floored(rows, control);
                run_tasks(periods.clone(), control, |_| Ok(()), score)?
                    .into_iter()
                    .flatten()
                    .collect()
            }
        };
        let mut notices = Vec::from_iter(Notice::left_out(Omission::Missing, &gaps.left_out));
        let failed = Vec::from_iter(
            rows[window..].iter().zip(&scored).filter(|row| row.1.is_err()).map(|row| *row.0),
        );
        if let Some(error) = scored.iter().find_map(|own| own.as_ref().err()) {
            if failed.len() == scored.len() {
                return Err(error.clone());
            }
            notices.extend(Notice::left_out(Omission::Unfitted(error.to_string()), &failed));
        }

        let coverage = Coverage::new(T::FIELD, dim, Vec::new());
        let (mut history, mut calibration) = series.first_law(estimator.as_ref(), control)?;
        let (mut distances, mut p_values) =
            (vec![f64::NAN; samples.len()], vec![f64::NAN; samples.len()]);
        let mut helpers = history.len();
        for period in periods {
            if policy.law.is_learnt() {
                if history.len() - helpers >= FEWEST_SCORES {
                    history.drain(..std::mem::take(&mut helpers));
                }
                let remembered = &history[history.len().saturating_sub(REMEMBERED)..];
                calibration = series.learnt(remembered)?;
            }
            let (law, equivalents) =
                (calibration.null_law(), coverage.equivalents(calibration.null_law())?);
            for index in period {
                let Ok(own) = &scored[index - window] else { continue };
                let even = if policy.law.is_learnt() {
                    series.as_if_even(own.distance, own.cells, index)
                } else {
                    own.distance
                };
                let distance = equivalents.of(even, own.cells);
                (distances[rows[index]], p_values[rows[index]]) = (distance, law.p_value(distance));
                history.push((distance, series.weights[index]));
            }
        }
        let mut report = Report::with_p_values(distances, p_values, &calibration, policy);
        let causes = |row: &usize| {
            let own = scored[rows.partition_point(|other| other < row) - window].as_mut();
            own.map(|own| std::mem::take(&mut own.causes)).unwrap_or_default()
        };
        report.causes = report.outliers.iter().map(causes).collect();
        Ok((report, notices))
    }
}

/// The usable rows.
struct Series<'a, T> {
    samples: Samples<'a, T>,
    values: &'a [T],
    weights: Vec<f64>,
    window: usize,
    policy: &'a Policy,
}

impl<T: Scalar> Series<'_, T> {
    fn rows(&self, rows: Range<usize>) -> &[T] {
        &self.values[rows.start * self.samples.dim()..rows.end * self.samples.dim()]
    }

    /// The number of equal weights that the window before a `row` is worth.
    fn worth_before(&self, row: usize) -> usize {
        equivalent_size(&self.weights[row - self.window..row])
    }

    /// The window before a `row`, and its fit.
    fn fit_before(&self, row: usize) -> Result<(Standardised<T>, FlooredFit<T>), FitError> {
        let rows = row - self.window..row;
        let table = Standardised::new(&self.samples, &Vec::from_iter(rows.clone()));
        let fit = Floored { steps: FIRST_STEPS, start: None }.fit(&table, &self.weights[rows])?;
        Ok((table, fit))
    }

    fn score_floored(
        &self,
        rows: Range<usize>,
        control: &Control,
    ) -> Result<Vec<Result<Scored, Error>>, Error> {
        let ((table, mut fit), mut scored) = (self.fit_before(rows.start)?, Vec::new());
        for row in rows {
            control.report(1).continue_value().ok_or(FitError::Cancelled)?;
            let window = row - self.window..row;
            let own = table.alike(self.rows(window.clone()).to_vec());
            // Only a second step allows for a heavy row's pull on its own distance.
            let steps = if self.worth_before(row) < self.window { 2 } else { 1 };
            fit =
                Floored { steps, start: Some(&fit.ellipsoid) }.fit(&own, &self.weights[window])?;
            let is_stale = |column: usize| table.constant_columns().contains(&column);
            scored.push(
                table
                    .restore(&fit.ellipsoid)
                    .map_err(Error::from)
                    .and_then(|fit| self.score(row, fit, is_stale)),
            );
        }
        Ok(scored)
    }

    fn score_named(
        &self,
        estimator: &Estimator,
        control: &Control,
    ) -> Result<Vec<Result<Scored, Error>>, Error> {
        let earlier = self.samples.alike(self.rows(0..self.samples.len() - 1));
        let earlier = earlier.with_weights(&self.weights[..self.weights.len() - 1]);
        Ok(estimator.roll(&earlier, &Windows::new(self.window), control, |window| {
            let fit = window.fit?.ellipsoid();
            self.score(window.rows.end, fit.clone(), |column| {
                fit.scatter()[(column, column)].re() == 0.0
            })
        })?)
    }

    /// A column that `is_stale` in the window has no spread to test its next value by.
    fn score(
        &self,
        row: usize,
        fit: Ellipsoid<T>,
        is_stale: impl Fn(usize) -> bool,
    ) -> Result<Scored, Error> {
        let mut cells = self.rows(row..row + 1).to_vec();
        (0..cells.len())
            .filter(|&column| is_stale(column))
            .for_each(|column| cells[column] = T::from(f64::NAN));
        let (background, samples) = (Background::new(fit), Samples::new(&cells, cells.len())?);
        let (distance, count) = background.in_cells(&samples, &[0])?[0];
        let gaussian = NullLaw::chi_squared(T::FIELD, cells.len());
        let is_far = distance * cells.len() as f64 > gaussian.threshold(EXPLAINED) * count as f64;
        let is_explained = is_far && !cells.iter().all(|&value| is_missing(value));
        let causes = background.causes(
            &samples,
            &[0][..usize::from(is_explained)],
            &gaussian,
            self.policy.pfa,
        )?;
        Ok(Scored { distance, cells: count, causes: causes.concat() })
    }

    /// Scores that stand for those to come, with their weights, and the law of the first rows.
    fn first_law(
        &self,
        estimator: Option<&Estimator>,
        control: &Control,
    ) -> Result<(Vec<(f64, f64)>, Calibration), Error> {
        let (dim, (table, floored)) = (self.samples.dim(), self.fit_before(self.window)?);
        let first = self
            .samples
            .alike(self.rows(0..self.window))
            .with_weights(&self.weights[..self.window]);
        let named = estimator.map(|own| {
            own.roll(&first, &Windows::new(self.window), control, |window| window.fit.cloned())
        });
        let named = named.transpose()?.and_then(|mut fits| fits.remove(0).ok());
        if let (Some(estimator), false) = (estimator, self.policy.law.is_learnt()) {
            let stand_in = match named.filter(|fit| fit.rank() == dim) {
                Some(fit) => StandIn::of_fit(
                    estimator,
                    &Screened::new(fit, Vec::new(), Vec::new()),
                    &first,
                    control,
                )?,
                None => StandIn::new(estimator, dim, self.window, None),
            };
            let (model, accuracy) =
                (Distances::new(&stand_in, Tested::New), self.policy.accuracy());
            let law = self.policy.null_law(&model, stand_in.samples(), &accuracy, control)?;
            return Ok((Vec::new(), Calibration::of_one(self.policy.law, law)));
        }
        // Each estimator has its own scale, which the medians of the fitted rows show.
        let own = median(table.squared_distances(&floored.ellipsoid)?);
        let unit = named
            .and_then(|fit| Some(median(fit.squared_distances().iter().copied())? / own?))
            .filter(|unit| unit.is_normal());
        let whole = |(distance, cells): (&f64, u32)| {
            let whole = distance * unit.unwrap_or(1.0) * dim as f64 / f64::from(cells.max(1));
            self.as_if_even(whole, dim, self.window)
        };
        let scores = floored.distances.iter().zip(table.cells()).map(whole);
        let scores = Vec::from_iter(scores.zip(self.weights.iter().copied()));
        let calibration = self.learnt(&scores)?;
        Ok((scores, calibration))
    }

    /// A `distance` from the window before this `row`, as rare as it would be if the window's weights were even.
    /// Windows that are worth more or fewer rows then share a law. Hotelling's law says how rare.
    fn as_if_even(&self, distance: f64, cells: usize, row: usize) -> f64 {
        let worth = self.worth_before(row);
        if worth == self.window {
            return distance;
        }
        let [own, even] = [worth, self.window].map(|rows| {
            // Shrinkage keeps a fit of fewer than twice as many rows as cells from growing worse.
            let spare = rows.saturating_sub(cells).max(cells.min(rows - 1)).max(1);
            let [a, b] = [cells.max(1), spare].map(|freedom| freedom as f64 / T::FIELD.r());
            NullLaw::scaled_beta_prime(a, b, (rows + 1) as f64)
        });
        even.threshold(own.p_value(distance).max(f64::MIN_POSITIVE))
    }

    /// The law of `scores` with their weights.
    fn learnt(&self, scores: &[(f64, f64)]) -> Result<Calibration, Error> {
        let dim = self.samples.dim();
        let (r, spare) = (T::FIELD.r(), self.window.saturating_sub(dim).max(dim) as f64);
        let reference = NullLaw::scaled_beta_prime(dim as f64 / r, spare / r, spare).tabulated()?;
        let draws = Draws::new(Some(&Vec::from_iter(scores.iter().map(|own| own.1))));
        let scores = Vec::from_iter(draws.repeat(scores.iter().map(|own| (own.0, 0)).enumerate()));
        let mut found = learn(&scores, &[reference], false, Outliers::AtMost(scores.len() / 4))?;
        Ok(Calibration::of_one(found.name, found.laws.remove(0)))
    }
}
