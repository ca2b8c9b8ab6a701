//! Mixtures of Student ellipsoids by maximum likelihood: Peel and McLachlan's EM (2000), with floors.

use ces_models::Scalar;
use ces_models::rand::rngs::ChaCha8Rng;
use ces_models::rand::{SeedableRng, seq::index};

use super::floored::{NU, with_floors};
use super::moments::{moments, normalised};
use super::patchwork::{in_plain_units, nearest_rows};
use super::standardised::Standardised;
use crate::data::order::median;
use crate::data::spread::spread_by_weight;
use crate::{Component, Control, Estimator, FitError, Mixture, Samples};

/// Each start is a partition around random rows, and the likeliest after a few steps goes on.
const STARTS: usize = 16;
const TRIAL_STEPS: usize = 8;
/// Starts are compared on at most this many rows, or as many as the components need.
const TRIAL_ROWS: usize = 1 << 12;
const MOST_STEPS: usize = 1000;
/// Of more rows, this many are fitted first. What so few steps on all of them leave undone is a direction in
/// which the likelihood is nearly flat.
const PILOT_ROWS: usize = 1 << 14;
const STEPS_AFTER_PILOT: usize = 50;
/// The iteration ends when a step adds less than this to the mean log-density.
const TOLERANCE: f64 = 1e-7;
/// More components than this are a density estimate, for which [`Mixture::patchwork`] is quicker.
const MOST_COMPONENTS: usize = 256;

/// Fits a [`Mixture`] of a given number of components. It holds no data.
///
/// ```
/// use mest_core::{Control, MixtureEstimator, Samples};
///
/// let values: Vec<f64> = (0..90).map(|row| f64::from(row).sin() + f64::from(row / 60 * 20)).collect();
/// let mixture = MixtureEstimator::new(2).fit(&Samples::new(&values, 1)?, &Control::default())?;
/// assert!((mixture.components()[1].ellipsoid.location()[0] - 20.0).abs() < 0.2);
/// # Ok::<(), mest_core::FitError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct MixtureEstimator {
    /// How many there are.
    pub components: usize,
    /// The degrees of freedom of each.
    pub nu: f64,
    /// Selects the starts.
    pub seed: u64,
}

impl MixtureEstimator {
    /// With four degrees of freedom, and seed 0.
    pub fn new(components: usize) -> Self {
        Self { components, nu: NU, seed: 0 }
    }

    /// Fits the rows that hold no NaN. Each column's resolution is a floor under its variances, as
    /// in [`Standardised`]. The components come in descending order of their shares.
    ///
    /// # Errors
    /// If an option is invalid, the rows are too few for so many components, or the progress
    /// callback cancels.
    pub fn fit<T: Scalar>(
        &self,
        samples: &Samples<T>,
        control: &Control,
    ) -> Result<Mixture<T>, FitError> {
        Estimator::student(self.nu).validate(T::FIELD, samples.dim())?;
        samples.validate()?;
        if !(1..=MOST_COMPONENTS).contains(&self.components) {
            return Err(FitError::invalid(
                "the number of components",
                format!("must be from 1 to {MOST_COMPONENTS}"),
            ));
        }
        samples.require_room(1, 10)?;
        let (rows, dim) = (samples.whole_rows().usable, samples.dim());
        let needed = self.components * (dim + 2);
        let too_few = |rows: usize| {
            let components = self.components;
            let cause = format!(
                "{rows} usable rows of {dim} variables do not bear {components} components"
            );
            FitError::Shape(format!("{cause}: each needs {} rows of its own", dim + 2))
        };
        if rows.len() < needed {
            return Err(too_few(rows.len()));
        }
        let table = Standardised::new(samples, &rows);
        let weights: Vec<f64> = rows.iter().map(|&row| samples.weight(row)).collect();
        let some = |most: usize| {
            if rows.len() <= most {
                return (table.clone(), weights.clone());
            }
            let (taken, weights) = spread_by_weight(&weights, most);
            (table.select(&taken), weights)
        };
        let (part, part_weights) = some(TRIAL_ROWS.max(4 * needed));
        if part.len() < needed {
            return Err(too_few(part.len()));
        }
        let (points, mut rng) = (in_plain_units(&part), ChaCha8Rng::seed_from_u64(self.seed));
        let mut trials = Vec::new();
        for _ in 0..if self.components > 1 { STARTS } else { 1 } {
            let centres = index::sample(&mut rng, part.len(), self.components).into_vec();
            let Some(start) = self.around(&part, &nearest_rows(&points, part.len(), &centres))
            else {
                continue;
            };
            trials.extend(self.climb(&part, &part_weights, start, TRIAL_STEPS, control)?);
        }
        trials.sort_by(|a, b| b.0.total_cmp(&a.0));
        // The best trial may owe its lead to a component that closes in on an outlier.
        let pilot = some(PILOT_ROWS.max(16 * needed));
        let finish = |(_, start)| {
            match self.climb(&pilot.0, &pilot.1, start, MOST_STEPS, control) {
                Ok(Some((_, near))) if pilot.0.len() < table.len() => {
                    self.climb(&table, &weights, near, STEPS_AFTER_PILOT, control)
                }
                found => found,
            }
            .transpose()
        };
        let (_, fitted) =
            trials.into_iter().find_map(finish).ok_or_else(|| too_few(rows.len()))??;
        let mut components = fitted.restored(&table)?.into_components();
        components.sort_by(|a, b| b.share.total_cmp(&a.share));
        Mixture::new(components, self.nu)
    }

    /// Components of one size, each at the medians of some rows, which no outlier moves.
    fn around<T: Scalar>(
        &self,
        table: &Standardised<T>,
        members: &[Vec<usize>],
    ) -> Option<Mixture<T>> {
        let (dim, width) = (table.dim(), table.dim() * T::FIELD.parts());
        let component = |rows: &Vec<usize>| {
            let middle = |part: usize| {
                median(rows.iter().map(|&row| bytemuck::cast_slice::<T, f64>(table.row(row))[part]))
            };
            let medians: Vec<f64> = (0..width).map(middle).collect::<Option<_>>()?;
            let location = bytemuck::cast_slice(&medians);
            let ellipsoid =
                with_floors(location, vec![T::default(); dim * dim], &vec![1.0; dim]).ok()?;
            Some(Component { share: 1.0, ellipsoid })
        };
        Mixture::new(members.iter().map(component).collect::<Option<_>>()?, self.nu).ok()
    }

    /// The mean log-density and the mixture after these steps, unless a component loses its rows.
    fn climb<T: Scalar>(
        &self,
        table: &Standardised<T>,
        weights: &[f64],
        mut mixture: Mixture<T>,
        steps: usize,
        control: &Control,
    ) -> Result<Option<(f64, Mixture<T>)>, FitError> {
        let (shares, shift) = (normalised(weights.to_vec()), 0.5 * T::FIELD.r() * self.nu);
        let mut reached = f64::NEG_INFINITY;
        for _ in 0..steps {
            control.report(0).continue_value().ok_or(FitError::Cancelled)?;
            let densities = mixture.ln_densities(&table.samples())?;
            let mean: f64 =
                densities.iter().zip(&shares).map(|(density, share)| density * share).sum();
            if (mean - std::mem::replace(&mut reached, mean)).abs() < TOLERANCE {
                break;
            }
            let mut components = Vec::new();
            for component in mixture.components() {
                let distances = component.ellipsoid.squared_distances(&table.samples())?;
                let own = mixture.ln_density_of(component);
                let chances: Vec<f64> = distances
                    .iter()
                    .zip(&densities)
                    .map(|(&t, all)| (own(t) - all).exp())
                    .collect();
                if chances.iter().sum::<f64>() < table.varying() as f64 + 1.0 {
                    return Ok(None);
                }
                let owned = || chances.iter().zip(&shares).map(|(chance, share)| chance * share);
                let robust = owned().zip(&distances).map(|(share, t)| share / (t + shift));
                let (location, scatter) = moments(table.values(), &normalised(robust.collect()));
                components.push(Component {
                    share: owned().sum(),
                    ellipsoid: with_floors(&location, scatter, table.floors())?,
                });
            }
            mixture = Mixture::new(components, self.nu)?;
        }
        Ok(Some((reached, mixture)))
    }
}

impl<T: Scalar> Mixture<T> {
    /// A mixture of the rows of `table`, in the data's own units.
    ///
    /// # Errors
    /// As [`Standardised::restore`].
    pub fn restored(&self, table: &Standardised<T>) -> Result<Self, FitError> {
        let restore = |component: &Component<T>| {
            Ok(Component {
                share: component.share,
                ellipsoid: table.restore(&component.ellipsoid)?,
            })
        };
        Self::new(
            self.components().iter().map(restore).collect::<Result<_, FitError>>()?,
            self.nu(),
        )
    }
}
