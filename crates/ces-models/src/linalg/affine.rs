//! A change of coordinates.

use serde::{Deserialize, Serialize};

use super::{apply, subtract};
use crate::Scalar;

/// The coordinates axes·(z − origin).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "T: Scalar")]
pub struct AffineMap<T> {
    /// The point whose coordinates are zero.
    pub origin: Vec<T>,
    /// One row for each coordinate, as long as the origin.
    pub axes: Vec<T>,
}

impl<T: Scalar> AffineMap<T> {
    /// The number of coordinates.
    pub fn dim(&self) -> usize {
        self.axes.len() / self.origin.len()
    }

    /// Whether it gives coordinates to points of this many variables.
    pub fn suits(&self, variables: usize) -> bool {
        self.origin.len() == variables
            && !self.axes.is_empty()
            && self.axes.len().is_multiple_of(variables)
    }

    /// The coordinates of each row.
    pub fn of_points(&self, mut points: Vec<T>) -> Vec<T> {
        subtract(&mut points, &self.origin);
        self.of_directions(&points)
    }

    /// The same for differences of points, in which the origin plays no part.
    pub fn of_directions(&self, directions: &[T]) -> Vec<T> {
        apply(&self.axes, directions, self.origin.len())
    }
}
