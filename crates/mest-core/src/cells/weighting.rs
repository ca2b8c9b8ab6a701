//! The M-estimators' weights, where each row has its own number of cells.

use ces_models::Field;
use ces_models::special::{beta_prime_upper_tail, digamma, find_positive_root};

use crate::engine::methods::degrees_of_freedom::{FIRST_GUESS, GREATEST, GROSS_SHARE};
use crate::estimator::tuning::gaussian_quantile;
use crate::{Method, RationalWeight, Weight};

/// The floor under joint Tyler's squared distances, as a share of the typical one.
const LOCATED_FLOOR: f64 = 0.01;

pub struct Weighting<'a> {
    method: &'a Method,
    field: Field,
    is_located: bool,
    /// For each row, how many it has.
    cells: &'a [usize],
    dim: usize,
    least_nu: f64,
    /// For each number of cells that some row has: its weight, and for Tyler's the Gaussian median.
    by_cells: Vec<Option<(RationalWeight, f64)>>,
    pub nu: Option<f64>,
    /// The factor that the scatter needs, by which the distances were divided.
    pub unit: f64,
    /// φ for each row.
    pub weights: Vec<f64>,
}

impl<'a> Weighting<'a> {
    pub fn new(
        method: &'a Method,
        field: Field,
        is_located: bool,
        cells: &'a [usize],
        least_nu: f64,
    ) -> Self {
        let nu = if let Method::Student { nu } = method { nu.or(Some(FIRST_GUESS)) } else { None };
        let (dim, weights) = (cells.iter().copied().max().unwrap_or(0), vec![1.0; cells.len()]);
        let by_cells = Vec::new();
        let mut weighting = Self {
            method,
            field,
            is_located,
            cells,
            dim,
            least_nu,
            by_cells,
            nu,
            unit: 1.0,
            weights,
        };
        weighting.tabulate();
        weighting
    }

    fn tabulate(&mut self) {
        let (field, floor) = (self.field, if self.is_located { LOCATED_FLOOR } else { 1e-18 });
        let of_cells = |cells: usize| match (self.method, self.nu) {
            (_, Some(nu)) => Some((RationalWeight::student(field, cells, nu), f64::NAN)),
            (&Method::Huber { q }, _) => Some((RationalWeight::huber(field, cells, q), f64::NAN)),
            (Method::Tyler, _) => Some((
                RationalWeight { floor: floor * cells as f64, ..RationalWeight::tyler(cells) },
                gaussian_quantile(field, cells, 0.5),
            )),
            _ => None,
        };
        let mut by_cells = vec![None; self.dim + 1];
        for &cells in self.cells {
            by_cells[cells] = by_cells[cells].take().or_else(|| of_cells(cells));
        }
        self.by_cells = by_cells;
    }

    /// For rows with these `shares`, which add up to 1.
    pub fn update(&mut self, distances: &[f64], shares: &[f64]) {
        if !self.method.is_robust() {
            return;
        }
        let estimated = self.method.estimates_nu().then(|| self.fit_nu(distances, shares));
        if estimated.is_some() {
            self.tabulate();
        }
        let rows = || {
            let each = distances.iter().zip(self.cells);
            each.filter_map(|(&t, &k)| Some((t, k, &self.by_cells[k].as_ref()?.0)))
        };
        self.unit = estimated.unwrap_or_else(|| match self.method {
            Method::Tyler => self.median_ratio(distances, shares),
            // Newton's step towards a mean ψ that is the mean number of cells.
            _ => {
                let (mut excess, mut slope) = (0.0, 0.0);
                for ((t, cells, weight), share) in rows().zip(shares) {
                    excess += share * (weight.psi(t) - cells as f64);
                    slope += share * t * weight.psi_derivative(t);
                }
                (excess / slope.max(f64::MIN_POSITIVE)).clamp(-1.0, 1.0).exp()
            }
        });
        self.weights = rows().map(|(t, _, weight)| weight.weight(t / self.unit)).collect();
    }

    /// The weight of a row in the location.
    pub fn of_location(&self, weight: f64) -> f64 {
        if self.nu.is_some() { weight } else { weight.sqrt() }
    }

    /// Takes the shares of the rows that an estimated Student law cannot explain, if there are any.
    pub fn drop_gross(&self, distances: &[f64], shares: &mut [f64]) -> bool {
        let Some(nu) = self.nu.filter(|_| self.method.estimates_nu()) else { return false };
        let (r, rows, mut is_any) = (self.field.r(), distances.len() as f64, false);
        for ((&t, &cells), share) in distances.iter().zip(self.cells).zip(shares) {
            let tail = || beta_prime_upper_tail(cells as f64 / r, 0.5 * nu, 2.0 * t / (r * nu));
            if *share > 0.0 && t > 2.0 * cells as f64 && tail() * rows < GROSS_SHARE {
                (*share, is_any) = (0.0, true);
            }
        }
        is_any
    }

    /// The median of the distances over the Gaussian medians.
    fn median_ratio(&self, distances: &[f64], shares: &[f64]) -> f64 {
        let median = |cells: usize| self.by_cells[cells].as_ref().map_or(f64::NAN, |own| own.1);
        let ratios = distances.iter().zip(self.cells).map(|(t, &cells)| t / median(cells));
        let mut rows = Vec::from_iter(ratios.zip(shares.iter().copied()));
        let (mut rest, mut wanted) = (&mut rows[..], 0.5);
        while rest.len() > 1 {
            let middle = rest.len() / 2;
            rest.select_nth_unstable_by(middle, |a, b| a.0.total_cmp(&b.0));
            let (low, high) = rest.split_at_mut(middle);
            let below: f64 = low.iter().map(|row| row.1).sum();
            (rest, wanted) = if below > wanted { (low, wanted) } else { (high, wanted - below) };
        }
        rest[0].0
    }

    /// Sets ν by the likelihood of the distances, and gives their best unit. A row of k cells has
    /// t/c ~ BetaPrime(k/r, ν/2), and for each c the scale's equation gives ν.
    fn fit_nu(&mut self, distances: &[f64], shares: &[f64]) -> f64 {
        let (r, mut by_cells) = (self.field.r(), vec![0.0; self.dim + 1]);
        self.cells.iter().zip(shares).for_each(|(&cells, share)| by_cells[cells] += share);
        let profile = |c: f64| {
            let (mut inside, mut outside, mut logarithm) = (0.0, 0.0, 0.0);
            for ((t, &cells), share) in distances.iter().zip(self.cells).zip(shares) {
                inside += share * cells as f64 * c / (t + c);
                outside += share * t / (t + c);
                logarithm += share * (t / c).ln_1p();
            }
            let half = inside / outside / r;
            let gain =
                |(k, share): (usize, &f64)| share * (digamma(k as f64 / r + half) - digamma(half));
            (2.0 * half, by_cells.iter().enumerate().map(gain).sum::<f64>() - logarithm)
        };
        let slope = |c: f64| match profile(c) {
            (nu, _) if nu > GREATEST => GREATEST - nu,
            (nu, _) if nu < self.least_nu => self.least_nu - nu,
            (nu, slope) => slope * nu * nu,
        };
        let guess = 0.5 * r * self.nu.unwrap_or(FIRST_GUESS);
        let c = find_positive_root(slope, guess, 1e-12).unwrap_or(guess);
        let nu = profile(c).0;
        self.nu = Some(nu);
        2.0 * c / (r * nu)
    }
}
