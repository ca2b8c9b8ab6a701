//! The background for new rows, and its law from training rows that it did not see.

use ces_models::Scalar;
use ces_models::rand::SeedableRng;
use ces_models::rand::rngs::ChaCha8Rng;
use mest_core::{Control, FitError, Mixture, Standardised, spread_rows};

use super::impostors::Contest;
use super::population::{Populations, Rows, reference};
use super::sources::Sources;
use crate::detector::folds::FOLDS;
use crate::{Error, TailCurve};

/// Patches are made of at most this many rows.
const PATCHED_ROWS: usize = 1 << 13;
/// At most this many rows of each fold are scored against patches, which counts a rate of 10⁻⁴.
const SCORED_ROWS: usize = 1 << 15;
/// If this many rows show no gain from patches, the gain is too small to matter.
const CONTESTED_ROWS: usize = 1 << 10;

/// What the training rows showed.
pub struct Training<'a, T> {
    pub rows: &'a Rows<T>,
    pub sources: &'a Sources,
    pub populations: &'a Populations<T>,
    /// The flagged groups that patches should cover too.
    pub usual_groups: &'a [&'a [usize]],
    /// In a series, patches would trace the path that it took, and not its law.
    pub is_series: bool,
    pub seed: u64,
    pub control: &'a Control<'a>,
}

/// The ellipsoids whose nearest scores a new row, and such scores of the training rows.
pub struct HeldOut<T> {
    pub ellipsoids: Mixture<T>,
    pub is_patchwork: bool,
    /// Rows, each as often as it is drawn, with their scores in the cells that they have.
    pub scored: Vec<(usize, f64)>,
    /// The reference of those scores, if they come from smaller fits than a new row's does.
    pub reference: Option<TailCurve>,
}

impl<T: Scalar> Training<'_, T> {
    pub fn held_out(&self) -> Result<HeldOut<T>, Error> {
        let (populations, ellipsoids) = (self.populations, self.populations.ellipsoids()?);
        let score = |rows: Vec<usize>, fits: &Populations<T>| {
            Vec::from_iter(
                self.sources.repeated(rows).into_iter().map(|row| (row, fits.distance(row))),
            )
        };
        // A few rows cannot spare a fold, and each is held out alone.
        if self.rows.worth(&populations.main().rows) < 2 * FOLDS {
            let scored = score(populations.rows().collect(), populations);
            return Ok(HeldOut { ellipsoids, is_patchwork: false, scored, reference: None });
        }
        let (mut scored, mut of_folds) = (Vec::new(), None);
        let (mut contest, mut patchworks) = (Contest::default(), Vec::new());
        let mut rng = ChaCha8Rng::seed_from_u64(self.seed);
        let patches =
            Mixture::<T>::patch_count(self.patched_rows(Some(0), &[]).len(), self.rows.table.dim())
                .filter(|_| !self.is_series);
        for fold in 0..FOLDS {
            self.control.report(0).continue_value().ok_or(FitError::Cancelled)?;
            let fits = populations.without(fold, self.rows)?;
            if fold == 0 {
                of_folds = Some(reference(&fits.main().fit, &self.rows.table)?);
            }
            scored.extend(score(self.fold(fold, &[]), &fits));
            let Some(patches) = patches.filter(|_| contest.len() < CONTESTED_ROWS) else {
                continue;
            };
            patchworks.push(self.patchwork(Some(fold), &[], patches)?);
            for population in &fits.0 {
                let own = self.rows.held_out(&population.rows, fold);
                let rows = Vec::from_iter(spread_rows(own.len(), CONTESTED_ROWS).map(|at| own[at]));
                let rows = self.rows.filled().select(&rows);
                contest.add(&rows.samples(), &population.fit, &patchworks[fold], &mut rng)?;
            }
        }
        match patches.filter(|_| contest.favours_patches()) {
            None => Ok(HeldOut { ellipsoids, is_patchwork: false, scored, reference: of_folds }),
            Some(patches) => self.held_out_of_patches(patches, patchworks),
        }
    }

    /// No row scores less than against the whole patchwork. That is another draw than the folds',
    /// and may by chance serve a common value of discrete data badly.
    fn held_out_of_patches(
        &self,
        patches: usize,
        contested: Vec<Mixture<T>>,
    ) -> Result<HeldOut<T>, Error> {
        let groups = self.usual_groups;
        let (whole, mut scored) = (self.patchwork(None, groups, patches)?, Vec::new());
        let mut known = contested.into_iter().filter(|_| groups.is_empty());
        for fold in 0..FOLDS {
            let rows = self.sources.repeated(self.fold(fold, groups));
            let rows = Vec::from_iter(spread_rows(rows.len(), SCORED_ROWS).map(|at| rows[at]));
            let others =
                known.next().map_or_else(|| self.patchwork(Some(fold), groups, patches), Ok)?;
            if rows.is_empty() {
                continue;
            }
            let table = self.rows.table.select(&rows);
            let [unseen, seen] = [&others, &whole].map(|patches| nearest(patches, &table));
            scored.extend(
                rows.into_iter().zip(unseen?.into_iter().zip(seen?).map(|(a, b)| a.max(b))),
            );
        }
        Ok(HeldOut { ellipsoids: whole, is_patchwork: true, scored, reference: None })
    }

    /// Each population and group gives up its own part, so that none is lost if they follow each
    /// other in time.
    fn fold(&self, fold: usize, groups: &[&[usize]]) -> Vec<usize> {
        let populations = self.populations.0.iter().map(|population| &population.rows[..]);
        let parts = populations.chain(groups.iter().copied());
        let mut rows =
            Vec::from_iter(parts.flat_map(|rows| self.rows.held_out(rows, fold)).copied());
        rows.sort_unstable();
        rows
    }

    /// The rows in a tail are among them, or their like would be all of the 1% that is flagged.
    fn patched_rows(&self, without: Option<usize>, groups: &[&[usize]]) -> Vec<usize> {
        let held_out = without.map(|fold| self.fold(fold, groups)).unwrap_or_default();
        let mut rows = Vec::from_iter(self.populations.rows().chain(groups.concat()));
        rows.retain(|row| held_out.binary_search(row).is_err());
        if rows.iter().any(|&row| self.sources.count(row) > 0) {
            rows.retain(|&row| self.sources.count(row) > 0);
        }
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
        let rows = self.rows.filled().select(&self.patched_rows(without, groups));
        let whole = &self.populations.main().fit.ellipsoid;
        Mixture::patchwork(&rows, patches.min(rows.len()), whole, self.seed)
    }
}

fn nearest<T: Scalar>(patches: &Mixture<T>, table: &Standardised<T>) -> Result<Vec<f64>, FitError> {
    if !table.has_gaps() {
        return patches.squared_distances(&table.samples());
    }
    let mut nearest = vec![f64::INFINITY; table.len()];
    for patch in patches.components() {
        let each = nearest.iter_mut().zip(table.squared_distances(&patch.ellipsoid)?);
        each.for_each(|(nearest, own)| *nearest = nearest.min(own));
    }
    Ok(nearest)
}
