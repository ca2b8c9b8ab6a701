//! The coordinates that a scan works in.

use ces_models::Scalar;
use mest_core::Ellipsoid;
use serde::{Deserialize, Serialize};

use crate::dense::{apply, principal_axes, subtract};
use crate::{SignatureKind, Target};

/// The coordinates axes·(pixel − origin).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "T: Scalar")]
pub struct Projection<T> {
    origin: Vec<T>,
    axes: Vec<T>,
}

impl<T: Scalar> Projection<T> {
    /// Onto `count` leading principal components, or as many as there are.
    pub fn principal(scene: &Ellipsoid<T>, count: usize) -> Option<Self> {
        let axes = principal_axes(scene.scatter_entries(), scene.dim(), count.min(scene.rank()))?;
        Some(Self { origin: scene.location().to_vec(), axes })
    }

    /// Into the subspace that the scene spans, where it is white.
    pub fn whitening(scene: &Ellipsoid<T>) -> Self {
        Self { origin: scene.location().to_vec(), axes: scene.whitener_entries().to_vec() }
    }

    /// The number of coordinates.
    pub fn dim(&self) -> usize {
        self.axes.len() / self.origin.len()
    }

    /// Whether it takes pixels of this many bands.
    pub fn suits(&self, bands: usize) -> bool {
        self.origin.len() == bands && !self.axes.is_empty() && self.axes.len().is_multiple_of(bands)
    }

    /// The coordinates of `pixels`, which are left centred.
    pub fn of_pixels(&self, pixels: &mut [T]) -> Vec<T> {
        subtract(pixels, &self.origin);
        apply(&self.axes, pixels, self.origin.len())
    }

    pub fn of_target(&self, target: &Target<T>) -> Target<T> {
        let signatures = match target.kind {
            SignatureKind::Spectrum => self.of_pixels(&mut target.signatures.clone()),
            SignatureKind::Direction => apply(&self.axes, &target.signatures, self.origin.len()),
        };
        Target { signatures, ..*target }
    }
}
