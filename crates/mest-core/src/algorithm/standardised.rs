//! A copy of some rows, with each column centred and in units of its spread.

use std::sync::Arc;

use bytemuck::{cast_slice, cast_slice_mut};
use ces_models::Scalar;
use ces_models::rand::rngs::ChaCha8Rng;
use ces_models::rand::{RngExt, SeedableRng};

use super::resolution::Resolution;
use crate::cells::predictor::{Predictor, count_cells, is_missing};
use crate::data::spread::spread_rows;
use crate::{Ellipsoid, FitError, Samples};

/// Columns are described from at most this many rows.
const DESCRIBED_ROWS: usize = 1 << 13;
/// Values are held within this many spreads, so that no squared distance overflows.
const FARTHEST: f64 = 1e100;
/// Every column's floor, as a share of its variance: ten times what rounding leaves of a
/// dependent column in a factorisation of the most variables.
pub(super) const LEAST_FLOOR: f64 = 5e-11;
/// A constant's floor, as a share of its square: a few thousand units in its last place.
const CONSTANT_FLOOR: f64 = 1e-24;
/// A column with fewer values than this, and gaps, shows no spread. It gets the variance below, so
/// that no later value of it is far.
const FEWEST_VALUES: usize = 3;
const UNSEEN_FLOOR: f64 = 1e60;
/// A finer step, in spreads, leaves no mark on distances.
const FINEST_BLURRED_STEP: f64 = 1e-3;
/// Flags and categories are blurred by this many steps each way, since several often move together.
const TIED_BLUR: f64 = 2.0;

/// Rows for the fits that put a floor under each column's variance: that of its rounding step or,
/// where many rows share one value, a small share of its variance. Flags, counts, ties and exact
/// relations then cannot make a fit singular, and a row that breaks a relation is simply far.
#[derive(Clone, Debug)]
pub struct Standardised<T> {
    /// NaN where one is missing.
    values: Vec<T>,
    may_have_gaps: bool,
    columns: Arc<Columns>,
}

#[derive(Debug)]
struct Columns {
    /// For each real part, in the data's units.
    parts: Vec<Resolution>,
    scales: Vec<f64>,
    /// Variances, in those scales.
    floors: Vec<f64>,
    constant: Vec<usize>,
}

impl<T: Scalar> Standardised<T> {
    /// Of these `rows` of `samples`, which must exist.
    ///
    /// # Panics
    /// If there are none.
    pub fn new(samples: &Samples<T>, rows: &[usize]) -> Self {
        let (dim, parts, values) = (samples.dim(), T::FIELD.parts(), samples.gather(rows));
        let described = Vec::from_iter(spread_rows(rows.len(), DESCRIBED_ROWS));
        let mut is_unseen = vec![false; dim];
        let describe = |part: usize| {
            let finite = |row: usize| {
                let value =
                    Some(values[row * dim + part / parts]).filter(|&own| !is_missing(own))?;
                Some([value.re(), value.im()][part % parts].clamp(-f64::MAX / 2.0, f64::MAX / 2.0))
            };
            let mut own = Vec::from_iter(described.iter().copied().filter_map(finite));
            if 8 * own.len() < described.len() {
                own = (0..rows.len()).filter_map(finite).collect();
            }
            is_unseen[part / parts] = own.len() < FEWEST_VALUES.min(rows.len());
            own.resize(own.len().max(1), 0.0);
            Resolution::new(&mut own)
        };
        let mut columns = Columns {
            parts: (0..dim * parts).map(describe).collect(),
            scales: Vec::new(),
            floors: Vec::new(),
            constant: Vec::new(),
        };
        for (column, parts) in columns.parts.chunks(parts).enumerate() {
            let size = |of: fn(&Resolution) -> f64| parts.iter().map(of).fold(0.0, f64::hypot);
            let (scale, floor) = match (size(|part| part.spread), size(|part| part.median)) {
                _ if is_unseen[column] => {
                    columns.constant.push(column);
                    (1.0, UNSEEN_FLOOR)
                }
                (0.0, value) => {
                    columns.constant.push(column);
                    let size = if value == 0.0 { 1.0 } else { value };
                    let step = step_of_like_flags(&columns.parts, parts[0].median);
                    step.map_or((size, CONSTANT_FLOOR), |step| (step, (rows.len() as f64).recip()))
                }
                (spread, _) => {
                    (spread, (size(|part| part.floor) / spread).powi(2).max(LEAST_FLOOR))
                }
            };
            columns.scales.push(scale);
            columns.floors.push(floor);
        }
        Self { values: Vec::new(), may_have_gaps: false, columns: Arc::new(columns) }.alike(values)
    }

    /// Other rows, with the same scales and floors.
    pub fn alike(&self, values: Vec<T>) -> Self {
        let may_have_gaps = values.iter().fold(false, |any, &value| any | is_missing(value));
        Self {
            values: self.in_own_units(values),
            may_have_gaps,
            columns: Arc::clone(&self.columns),
        }
    }

    pub(crate) fn in_own_units(&self, mut values: Vec<T>) -> Vec<T> {
        let parts = self.columns.parts.iter().enumerate();
        let maps: Vec<(f64, f64)> = parts
            .map(|(part, own)| (own.median, self.columns.scales[part / T::FIELD.parts()].recip()))
            .collect();
        for row in cast_slice_mut::<T, f64>(&mut values).chunks_exact_mut(maps.len()) {
            for (value, (centre, inverse)) in row.iter_mut().zip(&maps) {
                *value = ((*value - centre) * inverse).clamp(-FARTHEST, FARTHEST);
            }
        }
        values
    }

    /// False if no value is missing.
    pub fn has_gaps(&self) -> bool {
        self.may_have_gaps
    }

    /// For each row, the number of varying columns in which it has a value.
    pub fn cells(&self) -> Vec<u32> {
        if !self.has_gaps() {
            return vec![self.varying() as u32; self.len()];
        }
        let cells = |row: &[T]| count_cells(row, self.constant_columns()) as u32;
        self.values.chunks_exact(self.dim()).map(cells).collect()
    }

    /// Each row's squared distance, in the cells that it has.
    ///
    /// # Errors
    /// If the ellipsoid has another number of variables.
    pub fn squared_distances(&self, ellipsoid: &Ellipsoid<T>) -> Result<Vec<f64>, FitError> {
        match self.has_gaps() && ellipsoid.dim() == self.dim() {
            true => Ok(Predictor::new(ellipsoid)?.squared_distances(&self.values)),
            false => ellipsoid.squared_distances(&self.samples()),
        }
    }

    /// With its gaps [filled by draws](Predictor::fill_by_draws), for what needs whole rows.
    pub fn filled(&self, predictor: &Predictor<T>, nu: f64, seed: u64) -> Self {
        let mut filled = Self { may_have_gaps: false, ..self.clone() };
        predictor.fill_by_draws(&mut filled.values, nu, seed);
        filled
    }

    /// `is_left_out` says so of each cell.
    pub(crate) fn without_cells(&self, is_left_out: impl Iterator<Item = bool>) -> Self {
        let mut rest = self.clone();
        for (value, _) in rest.values.iter_mut().zip(is_left_out).filter(|cell| cell.1) {
            (*value, rest.may_have_gaps) = (T::from(f64::NAN), true);
        }
        rest
    }

    /// Whether a column is constant, or has a value that many rows share.
    pub fn is_discrete(&self, column: usize) -> bool {
        let part = &self.columns.parts[column * T::FIELD.parts()];
        part.tie.is_some() || self.columns.constant.contains(&column)
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.values.len() / self.dim()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    /// The number of columns.
    pub fn dim(&self) -> usize {
        self.columns.scales.len()
    }

    /// The columns that never vary, or have next to no values.
    pub fn constant_columns(&self) -> &[usize] {
        &self.columns.constant
    }

    /// The number of the others, or 1 if there are none.
    pub fn varying(&self) -> usize {
        (self.dim() - self.columns.constant.len()).max(1)
    }

    /// Row by row.
    pub fn values(&self) -> &[T] {
        &self.values
    }

    /// The same, as the estimators take them.
    pub fn samples(&self) -> Samples<'_, T> {
        Samples::from_whole_rows(&self.values, self.len(), self.dim())
    }

    /// The least variance of each column.
    pub fn floors(&self) -> &[f64] {
        &self.columns.floors
    }

    /// These rows alone, with the same scales and floors.
    ///
    /// # Panics
    /// If one does not exist.
    pub fn select(&self, rows: &[usize]) -> Self {
        let mut values = Vec::with_capacity(rows.len() * self.dim());
        rows.iter().for_each(|&row| values.extend_from_slice(self.row(row)));
        Self { values, may_have_gaps: self.may_have_gaps, columns: Arc::clone(&self.columns) }
    }

    /// With each value moved at random within its rounding step, and a value that many rows share
    /// as far as its neighbours or its column's other values typically lie. A gap that is left is one
    /// that no discrete column explains.
    pub fn blurred(&self, seed: u64) -> Self {
        let (mut blurred, mut rng) = (self.clone(), ChaCha8Rng::seed_from_u64(seed));
        let (numbers, width) =
            (cast_slice_mut::<T, f64>(&mut blurred.values), self.columns.parts.len());
        for (part, resolution) in self.columns.parts.iter().enumerate() {
            let inverse = self.columns.scales[part / T::FIELD.parts()].recip();
            let reach = if resolution.tie.is_some() { TIED_BLUR } else { 0.5 };
            let half_step = reach * resolution.step * inverse;
            let tie = resolution.tie.map(|tie| {
                let room = tie.room.map(|room| room.max(tie.departure));
                ((tie.value - resolution.median) * inverse, room)
            });
            if tie.is_none() && 2.0 * half_step < FINEST_BLURRED_STEP {
                continue;
            }
            for value in numbers[part..].iter_mut().step_by(width) {
                let [below, above] = match tie {
                    Some((tied, room)) if tied == *value => {
                        room.map(|room| (room * inverse).min(FARTHEST).max(half_step))
                    }
                    _ => [half_step; 2],
                };
                *value += rng.random::<f64>() * (below + above) - below;
            }
        }
        blurred
    }

    /// An ellipsoid of these rows, in the data's own units.
    ///
    /// # Errors
    /// If its scatter is beyond the range of `f64` there.
    pub fn restore(&self, ellipsoid: &Ellipsoid<T>) -> Result<Ellipsoid<T>, FitError> {
        let (mut restored, scales, dim) = (ellipsoid.clone(), &self.columns.scales, self.dim());
        for ((value, &centre), &scale) in
            restored.location.iter_mut().zip(&self.centre()).zip(scales)
        {
            *value = centre + *value * scale;
        }
        for (index, (entry, whitening)) in
            restored.scatter.iter_mut().zip(&mut restored.whitener).enumerate()
        {
            *entry = *entry * scales[index / dim] * scales[index % dim];
            *whitening = *whitening / scales[index % dim];
        }
        let in_range =
            restored.scatter.iter().chain(&restored.whitener).all(|entry| entry.is_finite());
        in_range.then_some(restored).ok_or(FitError::OutOfRange)
    }

    pub(super) fn row(&self, row: usize) -> &[T] {
        &self.values[row * self.dim()..][..self.dim()]
    }

    pub(crate) fn scales(&self) -> &[f64] {
        &self.columns.scales
    }

    /// The least difference of two values of each column, in the data's own units.
    pub fn steps(&self) -> Vec<f64> {
        let widest = |parts: &[Resolution]| parts.iter().map(|part| part.step).fold(0.0, f64::max);
        self.columns.parts.chunks(T::FIELD.parts()).map(widest).collect()
    }

    /// The columns' medians, in the data's own units.
    pub fn centre(&self) -> Vec<T> {
        cast_slice(&Vec::from_iter(self.columns.parts.iter().map(|part| part.median))).to_vec()
    }

    /// The logarithm of the volume within which rows look the same. Constants take no part.
    pub(super) fn ln_cell_volume(&self) -> f64 {
        let parts = self.columns.parts.iter().enumerate().filter(|(_, part)| part.step > 0.0);
        parts
            .map(|(index, part)| (part.step / self.columns.scales[index / T::FIELD.parts()]).ln())
            .sum()
    }
}

/// A constant that is the usual value of other columns is taken for a flag or a count like them, which
/// has not moved yet. It gets the variance that one move would have given it.
fn step_of_like_flags(columns: &[Resolution], constant: f64) -> Option<f64> {
    let ties = columns.iter().filter_map(|column| column.tie).filter(|tie| tie.value == constant);
    ties.map(|tie| tie.room[1]).reduce(f64::min)
}
