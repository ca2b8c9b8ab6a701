//! The background for new rows, and its law from training rows that it did not see.

use ces_models::rand::SeedableRng;
use ces_models::rand::rngs::ChaCha8Rng;
use ces_models::{Scalar, Scatter};
use mest_core::faer::Mat;
use mest_core::{
    Component, Control, Ellipsoid, FitError, Floored, FlooredFit, Mixture, Standardised,
    spread_rows,
};

use super::impostors::Contest;
use super::population::{Population, reference};
use crate::detector::folds::{FOLDS, held_out};
use crate::learn::strata::{Learnt, Outliers, learn};
use crate::{Error, LawChoice};

/// From the fit of all rows, these steps forget the rows that were left out.
const FOLD_STEPS: usize = 3;
/// Patches are made of at most this many rows.
const PATCHED_ROWS: usize = 1 << 13;
/// At most this many rows of each fold are scored against patches, which counts a rate of 10⁻⁴.
const SCORED_ROWS: usize = 1 << 15;
/// If this many rows show no gain from patches, the gain is too small to matter.
const CONTESTED_ROWS: usize = 1 << 10;

/// What the training rows showed.
pub struct Training<'a, T> {
    pub table: &'a Standardised<T>,
    pub populations: &'a [Population<T>],
    /// The factor on each population's squared distances.
    pub handicaps: &'a [f64],
    /// The flagged groups that patches should cover too.
    pub usual_groups: &'a [&'a [usize]],
    /// How often each row occurs.
    pub copies: &'a [usize],
    pub is_flagged: &'a [bool],
    pub seed: u64,
    pub control: &'a Control<'a>,
}

/// The ellipsoids whose nearest scores a new row, and the law of that score.
pub struct Background<T> {
    pub ellipsoids: Mixture<T>,
    pub learnt: Learnt,
    pub is_patchwork: bool,
}

impl<T: Scalar> Training<'_, T> {
    pub fn background(&self) -> Result<Background<T>, Error> {
        let main = &self.populations[0];
        let mut references = vec![reference(&main.fit, self.table)?];
        // A few rows cannot spare a fold, and each is held out alone.
        if main.rows.len() < 2 * FOLDS {
            let scores = Vec::from_iter(main.rows.iter().map(|&row| (main.fit.distances[row], 0)));
            let learnt = learn(&scores, &references, false, Outliers::None)?;
            return Ok(Background { ellipsoids: self.ellipsoids()?, learnt, is_patchwork: false });
        }
        let (mut scored, mut contest) = (Vec::new(), Contest::default());
        let mut rng = ChaCha8Rng::seed_from_u64(self.seed);
        let patches =
            Mixture::<T>::patch_count(self.patched_rows(Some(0), &[]).len(), self.table.dim());
        for fold in 0..FOLDS {
            let fits = self.fits_without(fold)?;
            references.resize(2, reference(&fits[0], self.table)?);
            let nearest = |row: usize| {
                let each = fits.iter().zip(self.handicaps);
                each.map(|(fit, handicap)| handicap * fit.distances[row])
                    .fold(f64::INFINITY, f64::min)
            };
            scored.extend(self.held_out(fold, &[]).into_iter().map(|row| (row, nearest(row))));
            let Some(patches) = patches.filter(|_| contest.len() < CONTESTED_ROWS) else {
                continue;
            };
            let patchwork = self.patchwork(Some(fold), &[], patches)?;
            for (population, fit) in self.populations.iter().zip(&fits) {
                let own = held_out(&population.rows, fold);
                let rows = Vec::from_iter(spread_rows(own.len(), CONTESTED_ROWS).map(|at| own[at]));
                contest.add(
                    &self.table.select(&rows).samples(),
                    &fit.ellipsoid,
                    &patchwork,
                    &mut rng,
                )?;
            }
        }
        let (ellipsoids, is_patchwork) = match patches.filter(|_| contest.favours_patches()) {
            None => (self.ellipsoids()?, false),
            Some(patches) => {
                let whole = self.patchwork(None, self.usual_groups, patches)?;
                scored = self.scored_by_patches(&whole, patches)?;
                references.pop();
                (whole, true)
            }
        };
        let scores = scored.into_iter().flat_map(|(row, distance)| {
            std::iter::repeat_n((distance, references.len() - 1), self.copies[row])
        });
        let mut learnt = learn(&Vec::from_iter(scores), &references, false, Outliers::None)?;
        if is_patchwork {
            learnt.name = LawChoice::Empirical;
        }
        Ok(Background { ellipsoids, learnt, is_patchwork })
    }

    /// No row scores less than against the `whole` patchwork. That is another draw than the folds',
    /// and may by chance serve a common value of discrete data badly.
    fn scored_by_patches(
        &self,
        whole: &Mixture<T>,
        patches: usize,
    ) -> Result<Vec<(usize, f64)>, Error> {
        let mut scored = Vec::new();
        for fold in 0..FOLDS {
            let rows = self.held_out(fold, self.usual_groups);
            let rows = Vec::from_iter(spread_rows(rows.len(), SCORED_ROWS).map(|at| rows[at]));
            let (others, table) =
                (self.patchwork(Some(fold), self.usual_groups, patches)?, self.table.select(&rows));
            let [unseen, seen] =
                [&others, whole].map(|patches| patches.squared_distances(&table.samples()));
            scored.extend(
                rows.into_iter().zip(unseen?.into_iter().zip(seen?).map(|(a, b)| a.max(b))),
            );
        }
        Ok(scored)
    }

    /// Each population and group gives up its own fold, so that none is lost if they follow each
    /// other in time.
    fn held_out(&self, fold: usize, groups: &[&[usize]]) -> Vec<usize> {
        let populations = self.populations.iter().map(|population| &population.rows[..]);
        let parts = populations.chain(groups.iter().copied());
        let mut rows = Vec::from_iter(parts.flat_map(|rows| held_out(rows, fold)).copied());
        rows.sort_unstable();
        rows
    }

    fn fits_without(&self, fold: usize) -> Result<Vec<FlooredFit<T>>, FitError> {
        self.control.report(0).continue_value().ok_or(FitError::Cancelled)?;
        let refit = |Population { rows, weights, fit }: &Population<T>| {
            let mut others = weights.clone();
            held_out(rows, fold).iter().for_each(|&row| others[row] = 0.0);
            let is_any_left = others.iter().any(|&weight| weight > 0.0);
            let (shrinks, start) = (fit.shrinkage > 0.0, Some(&fit.ellipsoid));
            Floored { shrinks, steps: FOLD_STEPS, start }
                .fit(self.table, if is_any_left { &others } else { weights })
        };
        self.populations.iter().map(refit).collect()
    }

    /// The populations' fits, each with its scatter divided by its handicap.
    fn ellipsoids(&self) -> Result<Mixture<T>, Error> {
        let component = |(population, handicap): (&Population<T>, &f64)| {
            let (own, dim) = (&population.fit.ellipsoid, self.table.dim());
            let scatter = Mat::from_fn(dim, dim, |i, j| own.scatter()[(i, j)] / *handicap);
            let ellipsoid = Ellipsoid::new(own.location(), &Scatter::new(scatter.as_ref())?)?;
            Ok(Component { share: population.rows.len() as f64, ellipsoid })
        };
        let components = self.populations.iter().zip(self.handicaps).map(component);
        Ok(Mixture::new(components.collect::<Result<_, Error>>()?, FlooredFit::<T>::NU)?)
    }

    /// Isolated outliers would make patches of their own, in which their like would look ordinary.
    fn patched_rows(&self, without: Option<usize>, groups: &[&[usize]]) -> Vec<usize> {
        let held_out = without.map(|fold| self.held_out(fold, groups)).unwrap_or_default();
        let populations = self.populations.iter().flat_map(|population| &population.rows);
        let clean = populations.filter(|&&row| !self.is_flagged[row]);
        let mut rows = Vec::from_iter(clean.chain(groups.iter().copied().flatten()).copied());
        rows.retain(|row| held_out.binary_search(row).is_err());
        rows.sort_unstable();
        spread_rows(rows.len(), PATCHED_ROWS).map(|index| rows[index]).collect()
    }

    fn patchwork(
        &self,
        without: Option<usize>,
        groups: &[&[usize]],
        patches: usize,
    ) -> Result<Mixture<T>, FitError> {
        self.control.report(0).continue_value().ok_or(FitError::Cancelled)?;
        let rows = self.table.select(&self.patched_rows(without, groups));
        let whole = &self.populations[0].fit.ellipsoid;
        Mixture::patchwork(&rows, patches.min(rows.len()), whole, self.seed)
    }
}
