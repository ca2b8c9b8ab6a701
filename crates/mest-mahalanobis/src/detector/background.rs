//! What rows are scored against, and which of their cells are to blame.

use ces_models::Scalar;
use mest_core::{Ellipsoid, FitError, Missing, Mixture, Predictor, Samples, is_missing};
use serde::{Deserialize, Serialize};

use super::cells::Cells;
use super::gross::GrossCells;
use super::usual_state::{UsualState, raise};
use crate::{Cause, Coverage, Error, NullLaw, Policy};

/// More columns than this explain nothing to a person.
const MOST_CAUSES: usize = 5;
/// Fewer rows are measured one by one sooner than the engine is set up.
const FEW_ROWS: usize = 16;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "T: Scalar")]
pub struct Background<T> {
    pub ellipsoid: Ellipsoid<T>,
    /// The ellipsoids whose nearest scores a row, unless that is the one above.
    pub mixture: Option<Mixture<T>>,
    /// Unless it is the ellipsoid's own.
    pub coverage: Option<Coverage>,
    pub cells: Option<Cells<T>>,
    /// If a gross cell raises its row's distance.
    pub gross: Option<GrossCells<T>>,
    pub usual_state: Option<UsualState<T>>,
}

impl<T: Scalar> Background<T> {
    pub fn new(ellipsoid: Ellipsoid<T>) -> Self {
        Self {
            ellipsoid,
            mixture: None,
            coverage: None,
            cells: None,
            gross: None,
            usual_state: None,
        }
    }

    pub fn coverage(&self) -> Coverage {
        self.coverage.clone().unwrap_or_else(|| Coverage::of(&self.ellipsoid))
    }

    fn ellipsoids(&self) -> Vec<&Ellipsoid<T>> {
        match &self.mixture {
            Some(mixture) => mixture.components().iter().map(|own| &own.ellipsoid).collect(),
            None => vec![&self.ellipsoid],
        }
    }

    /// A stored value has not been through the constructor.
    pub fn check(&self, samples: &Samples<T>) -> Result<(), Error> {
        let dim = self.ellipsoid.dim();
        if samples.dim() != dim {
            let found = samples.dim();
            return Err(FitError::Shape(format!(
                "the samples have {found} variables, but the fit has {dim}"
            ))
            .into());
        }
        let is_whole =
            self.mixture.iter().all(|mixture| mixture.components()[0].ellipsoid.dim() == dim)
                && self.coverage.iter().all(|coverage| coverage.suits(dim))
                && self.gross.iter().all(|gross| gross.dim() == dim)
                && self.usual_state.iter().all(|state| state.suits(dim))
                && self.cells.iter().all(|cells| cells.suit(dim));
        is_whole
            .then_some(())
            .ok_or_else(|| Error::Invalid("the sizes of the detector's parts do not match".into()))
    }

    /// Of whole rows, where they follow this `law`. NaN for a row that is not tested.
    pub fn squared_distances(
        &self,
        samples: &Samples<T>,
        law: &NullLaw,
    ) -> Result<Vec<f64>, Error> {
        let mut distances = self.plain_distances(samples, law)?;
        self.usual_state.iter().for_each(|state| state.raise(samples, &mut distances, law));
        self.raise_for_cells(samples, &mut distances, law);
        Ok(distances)
    }

    /// The same from the ellipsoids alone.
    pub fn plain_distances(&self, samples: &Samples<T>, law: &NullLaw) -> Result<Vec<f64>, Error> {
        self.check(samples)?;
        let mut distances = match &self.mixture {
            Some(mixture) => mixture.squared_distances(samples),
            None => self.ellipsoid.squared_distances(samples),
        }?;
        if samples.missing() == Missing::Use && distances.iter().any(|distance| distance.is_nan()) {
            let (rows, coverage) = (samples.presence().partial, self.coverage());
            let equivalents = coverage.equivalents(law)?;
            for (&row, (distance, cells)) in rows.iter().zip(self.in_cells(samples, &rows)?) {
                distances[row] = equivalents.of(distance, cells);
            }
        }
        skip_unweighted(&mut distances, samples);
        Ok(distances)
    }

    /// The squared distance of each of these `rows` in the cells that it has, and their number.
    pub fn in_cells(
        &self,
        samples: &Samples<T>,
        rows: &[usize],
    ) -> Result<Vec<(f64, usize)>, Error> {
        let (values, coverage) = (samples.gather(rows), self.coverage());
        let each = values.chunks_exact(samples.dim()).zip(self.nearest(&values)?);
        Ok(each.map(|(row, nearest)| (nearest.0, coverage.cells(row))).collect())
    }

    /// A row with a gross cell is at least as far as the `law` puts rows with that cell's p-value.
    pub fn raise_for_cells(&self, samples: &Samples<T>, distances: &mut [f64], law: &NullLaw) {
        for (row, _, p_value) in self.gross_cells(samples) {
            raise(&mut distances[row], p_value, law);
        }
    }

    fn gross_cells(&self, samples: &Samples<T>) -> Vec<(usize, usize, f64)> {
        self.gross.as_ref().map(|gross| gross.find(samples)).unwrap_or_default()
    }

    /// Each row's distance from the nearest ellipsoid in the cells that it has, and which that is.
    pub fn nearest(&self, values: &[T]) -> Result<Vec<(f64, usize)>, FitError> {
        let dim = self.ellipsoid.dim();
        let (mut nearest, has_gaps) = (
            vec![(f64::INFINITY, 0); values.len() / dim],
            values.iter().any(|&value| is_missing(value)),
        );
        for (index, ellipsoid) in self.ellipsoids().into_iter().enumerate() {
            let distances = match has_gaps {
                true => Predictor::new(ellipsoid)?.squared_distances(values),
                false if values.len() < FEW_ROWS * dim => {
                    values.chunks_exact(dim).map(|row| ellipsoid.squared_distance(row)).collect()
                }
                false => ellipsoid.squared_distances(&Samples::new(values, dim)?)?,
            };
            let each = nearest.iter_mut().zip(distances);
            each.filter(|(best, own)| *own < best.0).for_each(|(best, own)| *best = (own, index));
        }
        Ok(nearest)
    }

    /// For each of these `rows`, the cells without which it is ordinary, the worst first. A gross
    /// cell is among them, and otherwise the cell that the others predict worst is taken next.
    pub fn causes(
        &self,
        samples: &Samples<T>,
        rows: &[usize],
        law: &NullLaw,
        pfa: f64,
    ) -> Result<Vec<Vec<Cause>>, Error> {
        if rows.is_empty() {
            return Ok(Vec::new());
        }
        let (values, dim, coverage) = (samples.gather(rows), samples.dim(), self.coverage());
        let (rate, mut gross) = (pfa.max(Policy::DEFAULT_PFA), vec![None; rows.len()]);
        for (row, column, p_value) in self.gross_cells(&samples.alike(&values)) {
            gross[row] = (p_value <= rate).then_some(column);
        }
        // The Gaussian law's proportions are exact enough to tell when to stop.
        let gaussian = |cells: usize| NullLaw::chi_squared(T::FIELD, cells.max(1)).threshold(rate);
        let law = self.usual_state.as_ref().map_or(law, UsualState::law);
        let unit = law.threshold(rate) / gaussian(coverage.dim());
        let typical = law.threshold(0.5) / law.threshold(rate);
        let mut limits = vec![None; coverage.dim() + 1];

        let (nearest, mut causes) = (self.nearest(&values)?, vec![Vec::new(); rows.len()]);
        let mut order = Vec::from_iter(0..rows.len());
        order.sort_by_key(|&row| nearest[row].1);
        for own in order.chunk_by(|&a, &b| nearest[a].1 == nearest[b].1) {
            let predictor = Predictor::new(self.ellipsoids()[nearest[own[0]].1])?;
            let cells_of = |row: usize| &values[row * dim..][..dim];
            predictor.peel(
                &Vec::from_iter(own.iter().map(|&row| cells_of(row))).concat(),
                |slot, rest| {
                    let (row, cells) = (own[slot], coverage.cells(rest.row));
                    let remaining = (0..dim).filter(|&column| !is_missing(rest.row[column]));
                    let worst =
                        remaining.max_by(|&a, &b| rest.scores[a].total_cmp(&rest.scores[b]));
                    let limit = *limits[cells].get_or_insert_with(|| unit * gaussian(cells));
                    let next = match rest.aside.len() {
                        // A persistent alarm may outlast the rows that raised it.
                        0 => gross[row].or(worst.filter(|_| rest.distance > typical * limit)),
                        count => worst.filter(|_| count < MOST_CAUSES && rest.distance > limit),
                    };
                    if next.is_none() {
                        let cause = |(&column, &expected): (&usize, &T)| {
                            Cause::new(column, cells_of(row)[column], expected, rest.scores[column])
                        };
                        causes[row] = rest.aside.iter().zip(rest.expected).map(cause).collect();
                        causes[row].sort_by(|a: &Cause, b| b.score.total_cmp(&a.score));
                    }
                    next
                },
            );
        }
        Ok(causes)
    }
}

pub fn skip_unweighted<T: Scalar>(distances: &mut [f64], samples: &Samples<T>) {
    let rows = distances.iter_mut().zip(samples.weights().unwrap_or_default());
    rows.filter(|&(_, &weight)| weight == 0.0).for_each(|(distance, _)| *distance = f64::NAN);
}
