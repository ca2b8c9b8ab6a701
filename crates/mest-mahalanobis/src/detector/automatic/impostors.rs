//! Whether patches tell clean rows from others better than an ellipsoid does. The test is ours.
//!
//! Each held-out row gets an impostor: a point as far from the ellipsoid's centre, in a random
//! direction. The ellipsoid cannot tell the two apart. For elliptical data nothing else can, but through the
//! fit's own noise: that puts held-out rows too far, and their impostors with them.

use ces_models::rand::Rng;
use ces_models::{Elliptical, Law, Scalar};
use mest_core::{FlooredFit, Mixture, Samples};

use crate::Error;

/// The patches must win by this many standard errors: chance does so in one elliptical table of
/// a hundred.
const BETTER_BY: f64 = 2.33;

/// The logarithms of the ratios of impostors' scores to their rows', less what that noise gives.
#[derive(Default)]
pub struct Contest {
    margins: Vec<f64>,
}

impl Contest {
    /// `rows` took no part in the `fit` or the `patches`.
    pub fn add<T: Scalar>(
        &mut self,
        rows: &Samples<T>,
        fit: &FlooredFit<T>,
        patches: &Mixture<T>,
        rng: &mut impl Rng,
    ) -> Result<(), Error> {
        let (dim, ellipsoid) = (rows.dim(), &fit.ellipsoid);
        let (centre, worth) = (ellipsoid.location(), fit.worth as f64);
        let noise = worth / (worth - fit.freedom).max(1.0);
        let mut values = vec![T::default(); rows.len() * dim];
        let law = Elliptical::new(Law::Gaussian, ellipsoid.definite_scatter()?)?;
        law.with_location(centre.to_vec())?.fill(rng, &mut values);
        let drawn = ellipsoid.squared_distances(&Samples::new(&values, dim)?)?;
        let wanted = ellipsoid.squared_distances(rows)?;
        for ((point, drawn), wanted) in values.chunks_exact_mut(dim).zip(drawn).zip(wanted) {
            let stretch = (wanted / drawn).sqrt();
            point
                .iter_mut()
                .zip(centre)
                .for_each(|(value, &c)| *value = c + (*value - c) * stretch);
        }
        let impostors = patches.squared_distances(&Samples::new(&values, dim)?)?;
        let pairs = impostors.into_iter().zip(patches.squared_distances(rows)?);
        self.margins.extend(pairs.map(|(impostor, row)| (impostor / (noise * row)).ln()));
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.margins.len()
    }

    /// By Wilcoxon's signed ranks, so that a few far rows do not decide.
    pub fn favours_patches(mut self) -> bool {
        self.margins.retain(|margin| margin.abs() > 0.0);
        self.margins.sort_unstable_by(|a, b| a.abs().total_cmp(&b.abs()));
        let ranks =
            (1..).zip(&self.margins).map(|(rank, margin)| f64::from(rank).copysign(*margin));
        let (sum, squares) =
            ranks.fold((0.0, 0.0), |(sum, squares), rank| (sum + rank, squares + rank * rank));
        sum > BETTER_BY * f64::sqrt(squares)
    }
}
