//! Anomalies that are so many that they would hide each other.

use ces_models::Scalar;
use ces_models::linalg::{AffineMap, multiply};
use mest_core::{Control, FitError, Samples, ranked, spread_rows};
use mest_mahalanobis::{Detector, Error, Groups, Policy};
use serde::{Deserialize, Serialize};

use crate::scene::rounding::largest_step;

/// The table's detector finds a group of 2% among so many pixels.
const SEARCHED_PIXELS: usize = 2048;
/// Fewer anomalies than this share do not turn a learnt law.
const SMALLEST_SHARE: f64 = 0.02;
/// Nearer pixels than so many rounding steps are a step of the background.
const FEWEST_STEPS: f64 = 2.5;
/// A crowd begins at the distance that all but this share of it exceeds.
const STRAYS: f64 = 0.05;
/// It stands alone if squared distances from a quarter to a half of that are as rare as its strays. A
/// material of the scene does not, since pixels that mix it with the others fill that stretch.
const EMPTY_STRETCH: [f64; 2] = [0.25, 0.5];

/// A group of pixels, as the table's detector finds one.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Crowd {
    pub share: f64,
    /// Whether it is kept out of the fits, and so is flagged.
    pub is_left_out: bool,
}

impl Crowd {
    /// Among `pixels` of a few `components` of bands with these rounding `steps`.
    /// Those of one that is left out are no longer `fitted`.
    pub fn find<T: Scalar>(
        pixels: &Samples<T>,
        (components, steps): (&AffineMap<T>, &[f64]),
        policy: &Policy,
        fitted: &mut [bool],
        control: &Control,
    ) -> Result<Option<Self>, FitError> {
        let values = pixels.gather(&Vec::from_iter(spread_rows(pixels.len(), SEARCHED_PIXELS)));
        let (searched, detector) = (
            pixels.alike(&values),
            Detector::new().with_groups(policy.groups).with_seed(policy.seed),
        );
        let (screened, report) = match detector.report(&searched, control) {
            Ok(found) => found,
            Err(Error::Fit(FitError::Cancelled)) => return Err(FitError::Cancelled),
            Err(_) => return Ok(None),
        };
        let members = Vec::from_iter(
            report.groups.iter().filter(|own| own.flagged).flat_map(|own| &own.rows),
        );
        let share = members.len() as f64 / searched.len() as f64;
        if !(SMALLEST_SHARE..0.5).contains(&share) {
            return Ok(None);
        }
        let background = screened.fit.ellipsoid();
        let distances = background.squared_distances(&searched)?;
        let strays = (STRAYS * members.len() as f64) as usize;
        let start = ranked(&mut Vec::from_iter(members.iter().map(|&&row| distances[row])), strays);
        let mut axes = vec![T::default(); background.rank() * steps.len()];
        multiply(&mut axes, background.whitener_entries(), &components.axes, pixels.dim());
        if start < FEWEST_STEPS.powi(2) * largest_step(&axes, steps) {
            return Ok(None);
        }
        let [near, edge] = EMPTY_STRETCH.map(|share| share * start);
        let beyond = |limit: f64| distances.iter().filter(|&&distance| distance > limit).count();
        let is_alone = beyond(near) - beyond(edge) <= strays && 2 * beyond(edge) < distances.len();
        let edge = if is_alone { edge } else { start };
        let is_left_out =
            is_alone || policy.groups == Groups::Flag && 2 * beyond(edge) <= distances.len();
        if is_left_out {
            let all = background.squared_distances(pixels)?;
            fitted.iter_mut().zip(all).for_each(|(fitted, distance)| *fitted &= distance < edge);
        }
        Ok(Some(Self { share, is_left_out }))
    }
}
