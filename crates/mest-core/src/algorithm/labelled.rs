//! A background for each label, such as a site or a class of land cover.

use ces_models::Scalar;
use ces_models::linalg::subtract;

use super::floored::NU;
use super::moments::{mean, normalised};
use super::standardised::Standardised;
use crate::cells::completion::Completion;
use crate::cells::predictor::count_cells;
use crate::{Control, Ellipsoid, Estimator, FitError, Fitter, Samples, equivalent_size, run_tasks};

/// With fewer rows for each variable, a label's own scatter is noisier than labels mostly differ.
const ROWS_PER_VARIABLE: usize = 5;
/// Nor do fewer rows than this give a variance to a third.
const FEWEST_ROWS: usize = 20;
/// From the medians, these steps find a location.
const LOCATION_STEPS: usize = 4;
/// The labels that a thread takes at a time.
const LABELS_IN_TASK: usize = 16;

/// The fit of some rows.
#[derive(Clone, Debug)]
pub struct OwnFit<T> {
    /// In the data's units.
    pub ellipsoid: Ellipsoid<T>,
    /// Each row's squared distance, in the cells that it has.
    pub distances: Vec<f64>,
    /// The number of rows that the scatter rests on. In a [`LabelFit`], weighted ones count as the equal ones that they are worth.
    pub samples: usize,
}

impl<T> OwnFit<T> {
    fn weighted(self, weights: &[f64]) -> Self {
        Self { samples: self.samples.min(equivalent_size(weights)), ..self }
    }
}

/// One label's background.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LabelFit<T> {
    /// Of the label's rows.
    pub fit: OwnFit<T>,
    /// Whether only the location is its own, and the scatter is pooled over all labels.
    pub is_pooled: bool,
}

/// A fit for each label of at least two rows. `members` has each one's rows, in ascending order, and
/// `fit_all` fits a batch of problems.
///
/// # Errors
/// If the pooled scatter is needed and cannot be fitted, or `fit_all` fails.
pub fn fit_by_label<T: Scalar>(
    samples: &Samples<T>,
    members: &[Vec<usize>],
    fit_all: impl Fn(&[Samples<T>]) -> Result<Vec<Result<OwnFit<T>, FitError>>, FitError>,
) -> Result<Vec<Option<LabelFit<T>>>, FitError> {
    let values = Vec::from_iter(members.iter().map(|rows| samples.gather(rows)));
    let weights: Vec<Vec<f64>> = members
        .iter()
        .map(|rows| rows.iter().map(|&row| samples.rows.weight(row)).collect())
        .collect();
    let fewest = FEWEST_ROWS.max(ROWS_PER_VARIABLE * samples.dim());
    let large = Vec::from_iter(
        (0..members.len()).filter(|&label| equivalent_size(&weights[label]) >= fewest),
    );
    let problem = |&label: &usize| samples.alike(&values[label]).with_weights(&weights[label]);
    let mut fits = vec![None; members.len()];
    for (&label, fit) in large.iter().zip(fit_all(&Vec::from_iter(large.iter().map(problem)))?) {
        fits[label] =
            fit.ok().map(|fit| LabelFit { fit: fit.weighted(&weights[label]), is_pooled: false });
    }
    let fitted = Vec::from_iter((0..members.len()).filter(|&label| members[label].len() > 1));
    if fitted.iter().all(|&label| fits[label].is_some()) {
        return Ok(fits);
    }

    let medians = |&label: &usize| {
        Standardised::new(samples, &samples.spread(&members[label], usize::MAX).0).centre()
    };
    let mut centres = Vec::from_iter(fitted.iter().map(medians));
    let all_weights = Vec::from_iter(fitted.iter().flat_map(|&label| &weights[label]).copied());
    // The medians give a first metric, in which the locations are then found.
    for _ in 0..2 {
        let mut residuals = Vec::new();
        for (&label, centre) in fitted.iter().zip(&centres) {
            let (first, rows) = (residuals.len(), members[label].len() as f64);
            residuals.extend_from_slice(&values[label]);
            subtract(&mut residuals[first..], centre);
            residuals[first..].iter_mut().for_each(|value| *value *= (rows / (rows - 1.0)).sqrt());
        }
        let pooled = fit_all(&[samples.alike(&residuals).with_weights(&all_weights)])?
            .remove(0)?
            .weighted(&all_weights);
        for (&label, centre) in fitted.iter().zip(&mut centres) {
            let fit = locate(&pooled, centre, &values[label], &weights[label])?;
            centre.copy_from_slice(fit.ellipsoid.location());
            if fits[label].as_ref().is_none_or(|own| own.is_pooled) {
                fits[label] = Some(LabelFit { fit, is_pooled: true });
            }
        }
    }
    Ok(fits)
}

/// Student's location under the `pooled` scatter, which is widened by the location's own error.
fn locate<T: Scalar>(
    pooled: &OwnFit<T>,
    start: &[T],
    values: &[T],
    weights: &[f64],
) -> Result<OwnFit<T>, FitError> {
    let mut ellipsoid = Ellipsoid { location: start.to_vec(), ..pooled.ellipsoid.clone() };
    let (mut completion, mut shares) = (Completion::default(), Vec::new());
    let (shift, count) = (0.5 * T::FIELD.r() * NU, equivalent_size(weights).max(2) as f64);
    for step in 0..=LOCATION_STEPS {
        if step > 0 {
            // A row without a share may be infinite.
            let held =
                |value: &mut T| *value = if value.is_finite() { *value } else { T::default() };
            completion.values.iter_mut().for_each(held);
            ellipsoid.location = mean(&completion.values, &shares);
        }
        completion.update(&ellipsoid, values, weights, &Control::sequential())?;
        let rows = values.chunks_exact(start.len()).zip(&completion.distances).zip(weights);
        let weight = |((row, t), w): ((&[T], &f64), &f64)| {
            w * (count_cells(row, &[]) as f64 + shift) / (t + shift)
        };
        shares = normalised(rows.map(weight).collect());
    }
    let left_out =
        |(t, share): (&f64, &f64)| t / (1.0 - share).max(1.0 / count).powi(2) * (1.0 - 1.0 / count);
    let distances = completion.distances.iter().zip(&shares).map(left_out).collect();
    ellipsoid.inflate(1.0 + 1.0 / count);
    Ok(OwnFit { ellipsoid, distances, samples: pooled.samples })
}

impl Estimator {
    /// [`fit_by_label`] with this estimator. Small labels are fitted side by side.
    ///
    /// # Errors
    /// As [`fit_by_label`], or if the progress callback cancels.
    pub fn fit_by_label<T: Scalar>(
        &self,
        samples: &Samples<T>,
        members: &[Vec<usize>],
        control: &Control,
    ) -> Result<Vec<Option<LabelFit<T>>>, FitError> {
        fit_by_label(samples, members, |problems| {
            let shape = crate::Problems::shape(problems);
            let firsts = (0..problems.len()).step_by(LABELS_IN_TASK);
            let fit_some = |fitter: &mut Fitter<T>, first: usize| {
                let (mut fits, range) =
                    (Vec::new(), first..problems.len().min(first + LABELS_IN_TASK));
                fitter.fit_range_screened(problems, range, |_, fit, _| {
                    fits.push(fit.map(|fit| OwnFit {
                        ellipsoid: fit.ellipsoid().clone(),
                        distances: fit.squared_distances().to_vec(),
                        samples: fit.samples_used(),
                    }));
                })?;
                Ok(fits)
            };
            let prepare = |control: &_| Fitter::new(self, (shape.0, samples.dim()), control);
            run_tasks(firsts, control, prepare, fit_some).map(|parts| parts.concat())
        })
    }
}
