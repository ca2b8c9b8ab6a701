//! Fits in other coordinates: those of the subspace that the data spans, or of a shrinkage target.

use ces_models::linalg::{AffineMap, apply, conjugate, make_hermitian, row_major, transpose};
use ces_models::{Complex64, Scalar, Scatter};

use crate::engine::{self, Failure, Plan, Poll};
use crate::{Ellipsoid, Fit, FitError, Samples};

/// A fit with less than this share of the data's spread in some direction has collapsed, and only
/// rounding holds it up. The data's own directions have at least a hundred times as much.
const COLLAPSED: f64 = 1e-13;

/// Coordinates y = forward(z), so that z = origin + backward·y. Matrices are row-major.
pub struct Frame<T> {
    /// Its origin is the location, if that is known.
    pub forward: AffineMap<T>,
    pub backward: Vec<T>,
    pub normals: Vec<T>,
    /// Of the data's variables, if the frame was found from them.
    pub spreads: Vec<f64>,
    /// Of backwardᴴ·backward.
    pub ln_det: f64,
}

impl<T: Scalar> Frame<T> {
    /// The coordinates in which `target` is the identity.
    pub fn of_target(
        target: &Scatter<Complex64>,
        known_location: &[f64],
    ) -> Result<Self, FitError> {
        let dim = target.dim();
        let in_field = |values: &[Complex64]| {
            values.iter().map(|value| T::from_parts(value.re, value.im)).collect()
        };
        let whitening = Ellipsoid::new(&vec![Complex64::ZERO; dim], target)?;
        let mut origin = bytemuck::cast_slice(known_location).to_vec();
        origin.resize(dim, T::default());
        Ok(Self {
            forward: AffineMap { origin, axes: in_field(whitening.whitener_entries()) },
            backward: in_field(&row_major(target.factor())),
            normals: Vec::new(),
            spreads: Vec::new(),
            ln_det: target.ln_det(),
        })
    }

    /// Fits the samples in these coordinates, and gives the result in their own.
    pub fn fit(
        &self,
        plan: &Plan,
        samples: &Samples<T>,
        poll: Poll,
        fit: &mut Fit<T>,
    ) -> Result<(), Failure> {
        let rank = self.forward.dim();
        let mut transformed =
            Samples::from_reader(samples.len(), rank, |first, coordinates: &mut [T]| {
                let rows = first..first + coordinates.len() / rank;
                let points = samples.read(rows, &mut Vec::new()).to_vec();
                coordinates.copy_from_slice(&self.forward.of_points(points));
            });
        transformed.rows.weights = samples.weights();
        transformed.rows.needs_row_results = samples.rows.needs_row_results;

        let mut engine = engine::build(plan.in_frame(rank), false).map_err(Failure::Refused)?;
        if engine.fit(&[&transformed.rows], poll).is_break() {
            return Err(Failure::Refused(FitError::Cancelled));
        }
        let outcome = engine.result(0, samples.len(), &mut fit.output(rank));
        if matches!(outcome, Ok(()) | Err(Failure::Unconverged)) {
            fit.ellipsoid = self.carry_back(&fit.ellipsoid);
            fit.summary.raw_ln_det = fit.summary.raw_ln_det.map(|inner| inner + self.ln_det);
            let mut entries = fit.ellipsoid.whitener.iter().zip(self.spreads.iter().cycle());
            if entries.any(|(&entry, spread)| (entry * (spread * COLLAPSED)).norm_sqr() > 1.0) {
                return Err(Failure::Degenerate);
            }
            let is_varying = |i: usize| {
                self.backward[i * rank..][..rank].iter().any(|&entry| entry != T::default())
            };
            let mut variances = fit.ellipsoid.scatter.iter().step_by(samples.dim() + 1).enumerate();
            if variances.any(|(i, variance)| is_varying(i) && !variance.re().is_normal()) {
                return Err(Failure::OutOfRange);
            }
        }
        outcome
    }

    fn carry_back(&self, inner: &Ellipsoid<T>) -> Ellipsoid<T> {
        let AffineMap { origin, axes } = &self.forward;
        let (dim, rank) = (origin.len(), inner.dim());
        let half_way = apply(&transpose(&inner.scatter, rank), &self.backward, rank);
        let mut scatter = apply(&conjugate(&self.backward), &half_way, rank);
        make_hermitian(&mut scatter, dim);
        let shift = apply(&inner.location, &self.backward, rank);
        Ellipsoid {
            location: origin.iter().zip(shift).map(|(&origin, shift)| origin + shift).collect(),
            scatter,
            whitener: apply(&transpose(axes, dim), &inner.whitener, rank),
            normals: self.normals.clone(),
            ln_det: Some(self.ln_det + inner.ln_det()),
        }
    }
}
