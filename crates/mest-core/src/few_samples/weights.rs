//! The weights of a shrunk fit, from the products of its samples.
//!
//! In the coordinates where the target is the identity, the scatter is a multiple of I + κF, where F
//! is the sum of D·yyᴴ over the samples y. Let A hold the products of the vectors √D·y. Then the
//! diagonal of (I + κA)⁻¹A is D times each squared distance, and κ times its trace is m(1 − ρ).

use ces_models::linalg::{apply, conjugate, inner_product, make_hermitian, subtract};
use ces_models::{Scalar, Scatter};
use faer::MatRef;

use crate::algorithm::moments::{mean, normalised};
use crate::cells::anderson::Anderson;
use crate::cells::weighting::Weighting;
use crate::engine::methods::degrees_of_freedom::LEAST;
use crate::engine::methods::m_estimators::COLLAPSE_MARGIN;
use crate::engine::solve::constraint::share_for_sphericity;
use crate::engine::{Failure, Plan, Poll};
use crate::{Amount, FitError, Structure};

/// The iteration takes about ten steps. After this many, the engine takes over a fit that it can make.
const STEPS_BEFORE_ENGINE: usize = 200;
/// How far acceleration may move a logarithm beyond the plain step.
const REACH: f64 = 2.0;

pub struct Problem<'a, T> {
    pub plan: &'a Plan,
    pub values: Vec<T>,
    /// They add up to 1.
    pub shares: Vec<f64>,
    pub directions: usize,
    pub amount: Amount,
}

/// The samples about their location, in the coordinates where the target is the identity.
pub struct Frame<T> {
    pub location: Vec<T>,
    /// The square roots of the target's diagonal.
    pub spreads: Vec<f64>,
    /// The samples, and after them their mirror images if the scatter is persymmetric.
    pub rows: Vec<T>,
    /// Entry (i, j) is the inner product of rows i and j.
    products: Vec<T>,
}

pub struct Solution<T> {
    pub frame: Frame<T>,
    /// φ for each sample.
    pub weights: Vec<f64>,
    /// √D for each row of the frame.
    pub roots: Vec<f64>,
    /// A.
    pub products: Vec<T>,
    /// κ.
    pub gain: f64,
    /// The scatter over I + κF.
    pub size: f64,
    /// ρ.
    pub amount: f64,
    pub nu: Option<f64>,
    pub iterations: usize,
    pub residual: f64,
}

impl<T: Scalar> Problem<'_, T> {
    pub fn solve(&self, poll: Poll) -> Result<Solution<T>, Failure> {
        let (plan, count, dim) = (self.plan, self.shares.len(), self.plan.dim as f64);
        let (cells, least_nu) =
            (vec![plan.dim; count], COLLAPSE_MARGIN * plan.collapsing_nu(count));
        let mut weighting =
            Weighting::new(&plan.method, T::FIELD, plan.located(), &cells, least_nu.max(LEAST));
        let collapses = weighting.nu.is_some_and(|nu| nu <= plan.collapsing_nu(count));
        if collapses && plan.shrinkage.is_some() {
            return Err(Failure::Degenerate);
        }
        // The logarithms of the weights, and last that of κ·tr(A).
        let (mut iterate, mut anderson) = (vec![0.0_f64; count + 1], Anderson::default());
        let mut frame = self.frame(&vec![1.0; count], &weighting)?;
        let most = if plan.shrinkage.is_some() { STEPS_BEFORE_ENGINE } else { usize::MAX };
        // The last image and its residual, to go back to if acceleration does worse.
        let mut plain = (Vec::new(), f64::INFINITY);
        for iterations in 1.. {
            poll().continue_value().ok_or(Failure::Refused(FitError::Cancelled))?;
            let weights = Vec::from_iter(iterate[..count].iter().map(|own| own.exp()));
            if iterations > 1 && (plan.located() || plan.shrinks_to_diagonal()) {
                frame = self.frame(&weights, &weighting)?;
            }
            let (roots, products) = self.weighted_products(&frame, &weights);
            let order = roots.len();
            let trace: f64 = products.iter().step_by(order + 1).map(|entry| entry.re()).sum();
            if !trace.is_normal() {
                return Err(if trace == 0.0 { Failure::Degenerate } else { Failure::OutOfRange });
            }
            let pull = match self.amount {
                // From equal weights, a loud sample would pass for clutter and lose its weight slowly.
                _ if iterations == 1 => 0.0,
                Amount::Fixed(amount) if amount < 1.0 => iterate[count].exp(),
                Amount::Fixed(_) => 0.0,
                Amount::Auto | Amount::Nonlinear => {
                    let seen =
                        products.iter().map(|&entry| (entry / trace).norm_sqr()).sum::<f64>();
                    let directions = self.directions as f64;
                    dim / share_for_sphericity(dim * seen, directions, T::FIELD, plan.dim) - dim
                }
            };
            let gain = pull / trace;
            let parts = explained(&products, gain).ok_or(Failure::Degenerate)?;
            let size = parts.iter().sum::<f64>() / dim;
            let distances =
                parts.iter().zip(&roots).map(|(part, root)| part / (size * root * root));
            weighting.update(&Vec::from_iter(distances.take(count)), &self.shares);

            let mut image = Vec::from_iter(weighting.weights.iter().map(|weight| weight.ln()));
            let step =
                if iterations > 1 { self.step_towards_amount(gain * size, order) } else { 0.0 };
            image.push(iterate[count] + step);
            let changes = image.iter().zip(&iterate).map(|(image, own)| (image - own).powi(2));
            let residual = (changes.sum::<f64>() / count as f64).sqrt();
            if !residual.is_finite() {
                return Err(Failure::Degenerate);
            }
            if iterations == 1 {
                iterate = image;
                continue;
            }
            if residual <= plan.tolerance || iterations >= plan.max_iterations.min(most) {
                let (amount, size, nu) = (1.0 - gain * size, size * weighting.unit, weighting.nu);
                let amount = if let Amount::Fixed(given) = self.amount { given } else { amount };
                return Ok(Solution {
                    frame,
                    weights,
                    roots,
                    products,
                    gain,
                    size,
                    amount,
                    nu,
                    iterations,
                    residual,
                });
            }
            if residual > plain.1 {
                anderson.forget();
                (iterate, _) = std::mem::replace(&mut plain, (Vec::new(), f64::INFINITY));
                continue;
            }
            let mixed = anderson.next(&iterate, &image);
            let held = mixed
                .iter()
                .zip(&image)
                .map(|(own, plain)| own.clamp(plain - REACH, plain + REACH));
            (iterate, plain) = (held.collect(), (image, residual));
        }
        Err(Failure::Unconverged)
    }

    fn frame(&self, weights: &[f64], weighting: &Weighting) -> Result<Frame<T>, Failure> {
        let (dim, each) = (self.plan.dim, || self.shares.iter().zip(weights));
        let location = match &self.plan.known_location {
            Some(known) => bytemuck::cast_slice(known).to_vec(),
            None => {
                let shares = each().map(|(share, &weight)| share * weighting.of_location(weight));
                mean(&self.values, &normalised(shares.collect()))
            }
        };
        let (mut rows, mut spreads) = (self.values.clone(), vec![1.0; dim]);
        subtract(&mut rows, &location);
        if self.plan.shrinks_to_diagonal() {
            let squares = Vec::from_iter(rows.iter().map(|value| value.norm_sqr()));
            spreads = mean(&squares, &Vec::from_iter(each().map(|(share, weight)| share * weight)));
            spreads.iter_mut().for_each(|spread| *spread = spread.sqrt());
            let is_constant = |column: usize| {
                self.values[column..].iter().step_by(dim).all(|&own| own == self.values[column])
            };
            if (0..dim).any(|column| !spreads[column].is_normal() || is_constant(column)) {
                return Err(Failure::Degenerate);
            }
            let inverses = Vec::from_iter(spreads.iter().map(|spread| spread.recip()));
            rows.iter_mut().zip(inverses.iter().cycle()).for_each(|(value, &own)| *value *= own);
        }
        if self.plan.structure == Structure::Persymmetric {
            let mirrored = rows.chunks_exact(dim).flat_map(|row| row.iter().rev());
            rows.extend(Vec::from_iter(mirrored.map(|value| value.conj())));
        }
        let mut products = apply(&rows, &conjugate(&rows), dim);
        make_hermitian(&mut products, rows.len() / dim);
        Ok(Frame { location, spreads, rows, products })
    }

    /// √D and A.
    fn weighted_products(&self, frame: &Frame<T>, weights: &[f64]) -> (Vec<f64>, Vec<T>) {
        let copies = self.plan.structure.directions_per_sample();
        let each = self.shares.iter().zip(weights);
        let roots =
            Vec::from_iter(each.map(|(share, weight)| (share * weight / copies as f64).sqrt()));
        let (roots, mut products) = (roots.repeat(copies), frame.products.clone());
        for (row, own) in products.chunks_exact_mut(roots.len()).zip(&roots) {
            row.iter_mut().zip(&roots).for_each(|(entry, other)| *entry *= own * other);
        }
        (roots, products)
    }

    /// The change in ln κ that brings the samples' `share` of the scatter to 1 − ρ, were the
    /// eigenvalues of so many `rows` equal.
    fn step_towards_amount(&self, share: f64, rows: usize) -> f64 {
        let most = (rows - usize::from(self.plan.located())) as f64 / self.plan.dim as f64;
        let odds = |share: f64| share / (most - share).max(f64::EPSILON);
        match self.amount {
            Amount::Fixed(amount) if amount < 1.0 => (odds(1.0 - amount) / odds(share)).ln(),
            _ => 0.0,
        }
    }
}

/// The diagonal of (I + κA)⁻¹A.
fn explained<T: Scalar>(products: &[T], gain: f64) -> Option<Vec<f64>> {
    let order = products.len().isqrt();
    let mut axes = Scatter::<T>::identity(order).as_slice().to_vec();
    let sum = Vec::from_iter(products.iter().zip(&axes).map(|(&own, &one)| own * gain + one));
    let (sum, mut columns) =
        (Scatter::new(MatRef::from_row_major_slice(&sum, order, order)).ok()?, conjugate(products));
    sum.whiten(&mut axes);
    sum.whiten(&mut columns);
    let pairs = axes.chunks_exact(order).zip(columns.chunks_exact(order));
    Some(pairs.map(|(axis, column)| inner_product(axis, column).re().max(0.0)).collect())
}
