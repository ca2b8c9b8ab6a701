//! Each population's ellipsoid.

use ces_models::linalg::normalise;
use ces_models::special::gamma_upper_tail;
use ces_models::{Scalar, Scatter};
use mest_core::faer::Mat;
use mest_core::{
    Component, Ellipsoid, FitError, Floored, FlooredFit, Mixture, Predictor, Standardised,
    equivalent_size, ranked,
};

use crate::detector::folds::held_out;
use crate::pipeline::policy::{LARGEST_FLAGGED_SHARE, ROWS_FOR_OWN_FIT};
use crate::{Error, NullLaw, TailCurve};

/// Far more than a fit needs, unless a tie slowly draws it in.
const MOST_STEPS: usize = 20;
/// The chance that elliptical data is taken for lopsided.
const LOPSIDED_CHANCE: f64 = 0.01;
/// That of rows of which half lie one way, and the others anywhere.
const CLUSTER_ALIGNMENT: f64 = 0.25;

/// A population's distances count for more the wider it is than the tightest, as its density is
/// lower, but at most this many times. So a very wide one hides no outlier of the others.
const LARGEST_HANDICAP: f64 = 8.0;
/// From the fit of all rows, these steps forget the rows that were left out.
const FOLD_STEPS: usize = 3;

/// Rows that each count once, with the user's weights.
pub struct Rows<T> {
    pub table: Standardised<T>,
    pub weights: Vec<f64>,
    filled: Option<Standardised<T>>,
}

impl<T: Scalar> Rows<T> {
    pub fn new(table: Standardised<T>, weights: Vec<f64>, seed: u64) -> Result<Self, FitError> {
        let mut rows = Self { table, weights, filled: None };
        if rows.table.has_gaps() {
            let fit =
                Floored { steps: rows.steps(), start: None }.fit(&rows.table, &rows.weights)?;
            rows.filled = Some(rows.table.filled(
                &Predictor::new(&fit.ellipsoid)?,
                FlooredFit::<T>::NU,
                seed,
            ));
        }
        Ok(rows)
    }

    /// With draws in the table's gaps, for the searches that need whole rows. No row is scored on them.
    pub fn filled(&self) -> &Standardised<T> {
        self.filled.as_ref().unwrap_or(&self.table)
    }

    /// These `rows` of another table of the same rows, without gaps.
    pub fn select(&self, table: &Standardised<T>, rows: &[usize]) -> Self {
        let weights = rows.iter().map(|&row| self.weights[row]).collect();
        Self { table: table.select(rows), weights, filled: None }
    }

    /// The number of equally weighted rows that these are worth.
    pub fn worth(&self, rows: &[usize]) -> usize {
        equivalent_size(&Vec::from_iter(rows.iter().map(|&row| self.weights[row])))
    }

    /// The number of rows of the mean weight that weigh as much as these.
    pub fn weighed(&self, rows: &[usize]) -> usize {
        let own: f64 = rows.iter().map(|&row| self.weights[row]).sum();
        (own / self.weights.iter().sum::<f64>() * self.weights.len() as f64).round() as usize
    }

    /// The part of these `rows` that a fold holds out.
    pub fn held_out<'a>(&self, rows: &'a [usize], fold: usize) -> &'a [usize] {
        held_out(rows, |row| self.weights[row], fold)
    }

    fn steps(&self) -> usize {
        for_gaps(MOST_STEPS, &self.table)
    }
}

/// A step of EM goes only part of the way.
fn for_gaps<T: Scalar>(steps: usize, table: &Standardised<T>) -> usize {
    steps * if table.has_gaps() { 3 } else { 1 }
}

pub struct Population<T> {
    /// In ascending order.
    pub rows: Vec<usize>,
    /// For each row of the whole table, the weight that it had in the fit.
    pub weights: Vec<f64>,
    /// It has a distance for each row of the whole table.
    pub fit: FlooredFit<T>,
    /// The factor on its squared distances.
    handicap: f64,
}

/// The largest first.
pub struct Populations<T>(pub Vec<Population<T>>);

impl<T: Scalar> Populations<T> {
    pub fn new(all: &Rows<T>, parts: Vec<Vec<usize>>) -> Result<Self, FitError> {
        let fitted = parts.into_iter().map(|rows| Population::new(all, rows));
        let mut populations: Vec<Population<T>> = fitted.collect::<Result<_, _>>()?;
        let size = |own: &Population<T>| own.fit.ellipsoid.ln_det() / all.table.varying() as f64;
        let tightest = populations.iter().map(size).fold(f64::INFINITY, f64::min);
        for own in &mut populations {
            own.handicap = (size(own) - tightest).exp().min(LARGEST_HANDICAP);
        }
        Ok(Self(populations))
    }

    /// One that is fitted to all of these `rows`, however lopsided they are.
    pub fn whole(all: &Rows<T>, rows: Vec<usize>) -> Result<Self, FitError> {
        Population::plain(all, rows).map(|only| Self(vec![only]))
    }

    pub fn main(&self) -> &Population<T> {
        &self.0[0]
    }

    /// Those of each in turn.
    pub fn rows(&self) -> impl Iterator<Item = usize> {
        self.0.iter().flat_map(|own| &own.rows).copied()
    }

    /// A row's squared distance from the nearest.
    pub fn distance(&self, row: usize) -> f64 {
        self.0.iter().map(|own| own.handicap * own.fit.distances[row]).fold(f64::INFINITY, f64::min)
    }

    /// Each fitted again without its part of a fold.
    pub fn without(&self, fold: usize, all: &Rows<T>) -> Result<Self, FitError> {
        let table = &all.table;
        let refit = |Population { rows, weights, fit, handicap }: &Population<T>| {
            let mut others = weights.clone();
            all.held_out(rows, fold).iter().for_each(|&row| others[row] = 0.0);
            let is_any_left = others.iter().any(|&weight| weight > 0.0);
            let left = if is_any_left { &others } else { weights };
            let fit = fit.refit(table, left, for_gaps(FOLD_STEPS, table))?;
            Ok(Population { rows: rows.clone(), weights: others, fit, handicap: *handicap })
        };
        self.0.iter().map(refit).collect::<Result<_, _>>().map(Self)
    }

    /// Their fits, each with its scatter divided by its handicap.
    pub fn ellipsoids(&self) -> Result<Mixture<T>, Error> {
        let component = |Population { rows, fit, handicap, .. }: &Population<T>| {
            let (own, dim) = (&fit.ellipsoid, fit.ellipsoid.dim());
            let scatter = Mat::from_fn(dim, dim, |i, j| own.scatter()[(i, j)] / *handicap);
            let ellipsoid = Ellipsoid::new(own.location(), &Scatter::new(scatter.as_ref())?)?;
            Ok(Component { share: rows.len() as f64, ellipsoid })
        };
        let components = self.0.iter().map(component).collect::<Result<_, Error>>()?;
        Ok(Mixture::new(components, FlooredFit::<T>::NU)?)
    }
}

impl<T: Scalar> Population<T> {
    /// Outliers that no gap parts from the rest still stretch a fit towards themselves. So where the
    /// quarter that is farthest, column by column, lies to one side, the fit is of the others.
    /// Elliptical data keeps all of its rows, and an estimate without bias.
    fn new(all: &Rows<T>, rows: Vec<usize>) -> Result<Self, FitError> {
        let (table, dim) = (&all.table, all.table.varying());
        let Self { rows, mut weights, mut fit, handicap } = Self::plain(all, rows)?;
        if all.worth(&rows) >= ROWS_FOR_OWN_FIT * dim {
            let is_near =
                nearest_by_columns(&all.filled().select(&rows), &fit, 1.0 - LARGEST_FLAGGED_SHARE);
            let far =
                Vec::from_iter(rows.iter().zip(is_near).filter(|row| !row.1).map(|row| *row.0));
            if is_lopsided(&all.filled().select(&far), &fit) {
                far.iter().for_each(|&row| weights[row] = 0.0);
                fit = fit.refit(table, &weights, all.steps())?;
            }
        }
        Ok(Self { rows, weights, fit, handicap })
    }

    fn plain(all: &Rows<T>, rows: Vec<usize>) -> Result<Self, FitError> {
        let mut weights = vec![0.0; all.table.len()];
        rows.iter().for_each(|&row| weights[row] = all.weights[row]);
        let fit = Floored { steps: all.steps(), start: None }.fit(&all.table, &weights)?;
        Ok(Self { rows, weights, fit, handicap: 1.0 })
    }
}

/// Which rows are among the `share` that is nearest to the fit's location, with no regard to
/// correlations. Clusters cannot mask themselves in that distance.
pub fn nearest_by_columns<T: Scalar>(
    table: &Standardised<T>,
    fit: &FlooredFit<T>,
    share: f64,
) -> Vec<bool> {
    let variances = fit.ellipsoid.scatter_entries().iter().step_by(table.dim() + 1);
    let columns: Vec<(T, f64)> = fit
        .ellipsoid
        .location()
        .iter()
        .zip(variances)
        .map(|(&centre, variance)| (centre, variance.re().recip()))
        .collect();
    let distance = |row: &[T]| -> f64 {
        row.iter()
            .zip(&columns)
            .map(|(&value, &(centre, inverse))| (value - centre).norm_sqr() * inverse)
            .sum()
    };
    let distances = Vec::from_iter(table.values().chunks_exact(table.dim()).map(distance));
    let rank = ((share * table.len() as f64).ceil() as usize).clamp(1, table.len()) - 1;
    let edge = ranked(&mut distances.clone(), rank);
    distances.iter().map(|&distance| distance <= edge).collect()
}

/// Rayleigh's test that the whitened directions of the `far` rows have a mean.
fn is_lopsided<T: Scalar>(far: &Standardised<T>, fit: &FlooredFit<T>) -> bool {
    let (dim, r) = (far.varying() as f64, T::FIELD.r());
    let statistic = dim * far.len() as f64 * alignment(far, fit);
    gamma_upper_tail(dim / r, statistic / r) < LOPSIDED_CHANCE
}

/// Whether most of the `far` rows lie one way, as a cluster does and scattered outliers do not.
pub fn is_cluster<T: Scalar>(far: &Standardised<T>, fit: &FlooredFit<T>) -> bool {
    alignment(far, fit) > CLUSTER_ALIGNMENT && is_lopsided(far, fit)
}

/// The squared length of the mean of the rows' whitened directions: 1 if they are all the same.
fn alignment<T: Scalar>(rows: &Standardised<T>, fit: &FlooredFit<T>) -> f64 {
    let mut sum = vec![T::default(); rows.dim()];
    let mut whitened = fit.ellipsoid.whitening().of_points(rows.values().to_vec());
    for direction in whitened.chunks_exact_mut(rows.dim()) {
        normalise(direction);
        sum.iter_mut().zip(direction).for_each(|(sum, value)| *sum += *value);
    }
    ces_models::squared_norm(&sum) / (rows.len().max(1) as f64).powi(2)
}

/// About the law of a Gaussian row's distance from a fit of other rows: the beta-prime law, with the
/// mean that the fit's freedom implies. Shrinkage takes away most of the fit's own noise.
pub fn reference<T: Scalar>(
    fit: &FlooredFit<T>,
    table: &Standardised<T>,
) -> Result<TailCurve, Error> {
    let (dim, rows, r) = (table.varying() as f64, fit.worth as f64, T::FIELD.r());
    let (freedom, spare) = (fit.freedom.max(0.1), (rows - fit.freedom).max(1.0));
    let mean = freedom * rows / spare / (1.0 - fit.shrinkage).max(f64::EPSILON);
    let (mean, spare) = match fit.shrinkage {
        0.0 => (mean, spare),
        1.0 => (dim, rows + dim),
        _ => (mean, rows + dim),
    };
    NullLaw::scaled_beta_prime(dim / r, spare / r, mean * spare / dim).tabulated()
}
