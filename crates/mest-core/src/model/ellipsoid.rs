//! A location with a scatter: the part of a fit that scores new samples.

use ces_models::linalg::{AffineMap, apply, conjugate, make_hermitian, transpose};
use ces_models::{Scalar, Scatter, Widen, squared_norm};
use faer::MatRef;
use serde::{Deserialize, Serialize};

use crate::data::samples::Start;
use crate::{FitError, FormatVersion, Samples, engine};

/// How many times the squared rounding noise a sample may lie off a subspace, and still be in it.
const SUBSPACE_MARGIN: f64 = 100.0;
/// The share of each variance that makes a singular scatter definite.
const RIDGE: f64 = 1e-8;
/// A constant's rounding noise, as a share of its value.
const CONSTANT_NOISE: f64 = 1e-13;
/// A column of zeros has no units, so any other value lies off the subspace.
pub const NOISE_OF_ZEROS: f64 = 1e-100;

/// A location and a scatter matrix, which may be singular.
///
/// A singular one belongs to data that lies in a subspace. Distances are then measured within that
/// subspace, and a sample off it is infinitely far. It serialises with a format version.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "SavedEllipsoid<T>", into = "SavedEllipsoid<T>", bound = "T: Scalar")]
pub struct Ellipsoid<T> {
    pub(crate) location: Vec<T>,
    pub(crate) scatter: Vec<T>,
    /// rank × m.
    pub(crate) whitener: Vec<T>,
    /// (m − rank) × m: the directions off the subspace, in units of the data's rounding noise.
    pub(crate) normals: Vec<T>,
    /// Only if the whitener is not lower triangular.
    pub(crate) ln_det: Option<f64>,
}

// Unlike a derived one, this `clone_from` keeps the memory.
impl<T: Clone> Clone for Ellipsoid<T> {
    fn clone(&self) -> Self {
        let mut copy = Self::empty();
        copy.clone_from(self);
        copy
    }

    fn clone_from(&mut self, Self { location, scatter, whitener, normals, ln_det }: &Self) {
        self.location.clone_from(location);
        self.scatter.clone_from(scatter);
        self.whitener.clone_from(whitener);
        self.normals.clone_from(normals);
        self.ln_det = *ln_det;
    }
}

impl<T> Ellipsoid<T> {
    pub(crate) fn empty() -> Self {
        let [location, scatter, whitener, normals] = [(); 4].map(|()| Vec::new());
        Self { location, scatter, whitener, normals, ln_det: None }
    }
}

impl<T: Scalar> Ellipsoid<T> {
    /// From known parameters.
    ///
    /// # Errors
    /// If the location is not finite, or not of the scatter's dimension.
    pub fn new(location: &[T], scatter: &Scatter<T>) -> Result<Self, FitError> {
        let dim = scatter.dim();
        if location.len() != dim || !location.iter().all(|value| value.is_finite()) {
            return Err(FitError::invalid("the location", format!("must be {dim} finite numbers")));
        }
        let mut columns: Vec<T> =
            (0..dim * dim).map(|index| T::from(f64::from(index % (dim + 1) == 0))).collect();
        scatter.whiten(&mut columns);
        let (location, scatter) = (location.to_vec(), scatter.as_slice().to_vec());
        Ok(Self {
            location,
            scatter,
            whitener: transpose(&columns, dim),
            normals: Vec::new(),
            ln_det: None,
        })
    }

    /// The number of variables, m.
    pub fn dim(&self) -> usize {
        self.location.len()
    }

    /// The dimension of the subspace that the data spans.
    pub fn rank(&self) -> usize {
        self.whitener.len() / self.dim()
    }

    /// The centre.
    pub fn location(&self) -> &[T] {
        &self.location
    }

    /// The scatter matrix M. Entry (i, j) estimates a multiple of E[zᵢ·conj(zⱼ)].
    pub fn scatter(&self) -> MatRef<'_, T> {
        MatRef::from_row_major_slice(&self.scatter, self.dim(), self.dim())
    }

    /// M as a sampler takes it. A singular M gets a trace of spread in every direction.
    ///
    /// # Errors
    /// If it is too close to singular all the same.
    pub fn definite_scatter(&self) -> Result<Scatter<T>, ces_models::Error> {
        let (dim, mut entries) = (self.dim(), self.scatter.clone());
        if self.rank() < dim {
            let variances = self.scatter.iter().step_by(dim + 1).map(|entry| entry.re());
            let least = variances.filter(|&variance| variance > 0.0).fold(f64::MAX, f64::min);
            for entry in entries.iter_mut().step_by(dim + 1) {
                *entry += T::from(RIDGE * entry.re().max(least));
            }
        }
        Scatter::new(MatRef::from_row_major_slice(&entries, dim, dim))
    }

    /// The entries of M, row by row.
    pub fn scatter_entries(&self) -> &[T] {
        &self.scatter
    }

    /// The location, and the entries of M row by row, in single or double precision.
    pub fn to_vecs<E: Widen<Wide = T>>(&self) -> (Vec<E>, Vec<E>) {
        let narrow = |values: &[T]| values.iter().map(|&value| E::narrow(value)).collect();
        (narrow(&self.location), narrow(&self.scatter))
    }

    /// The location and M for `ndarray`.
    #[cfg(feature = "ndarray")]
    pub fn to_ndarray<E: Widen<Wide = T>>(&self) -> (ndarray::Array1<E>, ndarray::Array2<E>) {
        let ((location, scatter), dim) = (self.to_vecs(), self.dim());
        (location.into(), ndarray::Array2::from_shape_fn((dim, dim), |(i, j)| scatter[i * dim + j]))
    }

    /// The location and M for `nalgebra`.
    #[cfg(feature = "nalgebra")]
    pub fn to_nalgebra<E: Widen<Wide = T>>(&self) -> (nalgebra::DVector<E>, nalgebra::DMatrix<E>) {
        let ((location, scatter), dim) = (self.to_vecs(), self.dim());
        (location.into(), nalgebra::DMatrix::from_row_slice(dim, dim, &scatter))
    }

    /// The rank × m matrix W, row by row, for which W·M·Wᴴ is the identity.
    pub fn whitener_entries(&self) -> &[T] {
        &self.whitener
    }

    /// The coordinates W·(z − μ), in which the samples are white.
    pub fn whitening(&self) -> AffineMap<T> {
        AffineMap { origin: self.location.clone(), axes: self.whitener.clone() }
    }

    /// WᴴW, row by row: the inverse of M, or a generalised inverse if M is singular.
    pub fn precision_entries(&self) -> Vec<T> {
        let columns = transpose(&self.whitener, self.dim());
        let mut precision = apply(&columns, &conjugate(&columns), self.rank());
        make_hermitian(&mut precision, self.dim());
        precision
    }

    /// The logarithm of the product of M's non-zero eigenvalues.
    pub fn ln_det(&self) -> f64 {
        let diagonal = self.whitener.iter().step_by(self.dim() + 1);
        self.ln_det.unwrap_or_else(|| diagonal.map(|entry| -2.0 * entry.re().abs().ln()).sum())
    }

    /// Sets the [`Self::rank`] values of `whitened` to W·`direction`. The location plays no part.
    pub fn whiten_direction(&self, direction: &[T], whitened: &mut [T]) {
        for (whitened, row) in whitened.iter_mut().zip(self.triangle()) {
            *whitened = row.iter().zip(direction).map(|(&entry, &value)| entry * value).sum();
        }
    }

    /// (z − μ)ᴴ M⁻¹ (z − μ) for one sample z.
    ///
    /// # Panics
    /// If the sample does not have m values.
    pub fn squared_distance(&self, sample: &[T]) -> f64 {
        assert_eq!(sample.len(), self.dim(), "the sample's length must be the number of variables");
        let squared_component = |row: &[T]| {
            let terms = row.iter().zip(sample).zip(&self.location);
            terms.map(|((&entry, &value), &centre)| entry * (value - centre)).sum::<T>().norm_sqr()
        };
        let within = self.triangle().map(squared_component).sum();
        self.combine(within, self.normals.chunks_exact(self.dim()).map(squared_component).sum())
    }

    /// The squared distance of each sample. One that holds a NaN gets NaN, and one too large for
    /// `f64` infinity.
    ///
    /// # Errors
    /// If the samples have another number of variables.
    pub fn squared_distances(&self, samples: &Samples<T>) -> Result<Vec<f64>, FitError> {
        let mut distances = Vec::with_capacity(samples.len());
        Self::measure(&[self], samples, |_, _, block| distances.extend_from_slice(block))?;
        Ok(distances)
    }

    /// Gives `visit` the index of each of the `ellipsoids`, which have one dimension, with the first
    /// row and the squared distances of each block of `samples`.
    pub(crate) fn measure(
        ellipsoids: &[&Self],
        samples: &Samples<T>,
        mut visit: impl FnMut(usize, usize, &[f64]),
    ) -> Result<(), FitError> {
        let dim = ellipsoids[0].dim();
        if samples.dim() != dim {
            return Err(FitError::Shape(format!(
                "the samples have {} variables, but the fit has {dim}",
                samples.dim()
            )));
        }
        let mut buffer = Vec::new();
        let mut mend = |index: usize, first: usize, block: &mut [f64]| {
            // Infinite terms of opposite signs also give NaN.
            for (row, distance) in (first..).zip(&mut *block).filter(|(_, d)| d.is_nan()) {
                if !samples.rows.read(row..row + 1, &mut buffer).iter().any(|part| part.is_nan()) {
                    *distance = f64::INFINITY;
                }
            }
            visit(index, first, block);
        };
        if let Some(all) = ellipsoids.iter().map(|own| own.as_start()).collect::<Option<Vec<_>>>() {
            return engine::measure(&samples.rows, &all, T::FIELD, &mut mend);
        }
        for (index, own) in ellipsoids.iter().enumerate() {
            mend(index, 0, &mut own.distances_in_subspace(samples));
        }
        Ok(())
    }

    fn distances_in_subspace(&self, samples: &Samples<T>) -> Vec<f64> {
        let (dim, rank) = (self.dim(), self.rank());
        let axes = [&self.whitener[..], &self.normals].concat();
        let map = AffineMap { origin: self.location.clone(), axes };
        let (mut distances, mut buffer) = (Vec::with_capacity(samples.len()), Vec::new());
        for block in samples.rows.blocks() {
            let components = map.of_points(samples.read(block, &mut buffer).to_vec());
            distances.extend(components.chunks_exact(dim).map(|components| {
                self.combine(squared_norm(&components[..rank]), squared_norm(&components[rank..]))
            }));
        }
        distances
    }

    /// The whitener's rows, without the zeros above the diagonal of a triangular one.
    fn triangle(&self) -> impl Iterator<Item = &[T]> {
        let rows = self.whitener.chunks_exact(self.dim()).enumerate();
        rows.map(|(i, row)| if self.ln_det.is_none() { &row[..=i] } else { row })
    }

    /// Rounding noise grows with a sample's size, so a far one may also lie further off.
    #[inline]
    fn combine(&self, within: f64, off: f64) -> f64 {
        if off > 0.0
            && off
                > SUBSPACE_MARGIN
                    * (self.dim() - self.rank()) as f64
                    * (1.0 + within / self.rank() as f64)
        {
            f64::INFINITY
        } else {
            within
        }
    }

    pub(crate) fn as_start(&self) -> Option<Start<'_>> {
        let (location, whitener) =
            (bytemuck::cast_slice(&self.location), bytemuck::cast_slice(&self.whitener));
        self.ln_det.is_none().then_some(Start { location, whitener })
    }

    /// One of full rank among more columns: `constants` has the value of each that is added.
    pub(crate) fn with_constants(&self, constants: &[Option<T>]) -> Self {
        let (dim, mut inner) = (constants.len(), self.location.iter().copied());
        let kept = Vec::from_iter((0..dim).filter(|&column| constants[column].is_none()));
        let spread_out = |matrix: &[T], rows: &[usize], height: usize| {
            let mut wide = vec![T::default(); height * dim];
            for (&row, entries) in rows.iter().zip(matrix.chunks_exact(kept.len())) {
                kept.iter().zip(entries).for_each(|(&j, &entry)| wide[row * dim + j] = entry);
            }
            wide
        };
        let normal = |(column, constant): (usize, &Option<T>)| {
            let noise = (CONSTANT_NOISE * (*constant)?.norm_sqr().sqrt()).max(NOISE_OF_ZEROS);
            Some((0..dim).map(move |j| T::from(f64::from(j == column) / noise)))
        };
        Self {
            location: constants.iter().filter_map(|own| own.or_else(|| inner.next())).collect(),
            scatter: spread_out(&self.scatter, &kept, dim),
            whitener: spread_out(&self.whitener, &Vec::from_iter(0..kept.len()), kept.len()),
            normals: constants.iter().enumerate().filter_map(normal).flatten().collect(),
            ln_det: Some(self.ln_det()),
        }
    }

    /// Multiplies the scatter.
    pub(crate) fn inflate(&mut self, factor: f64) {
        let narrowing = factor.sqrt().recip();
        self.scatter.iter_mut().for_each(|entry| *entry *= factor);
        self.whitener.iter_mut().for_each(|entry| *entry *= narrowing);
        self.ln_det = self.ln_det.map(|ln_det| ln_det + self.rank() as f64 * factor.ln());
    }
}

impl<'a, T: Scalar> Samples<'a, T> {
    /// Starts the iteration from an earlier fit, which saves sweeps if that is close. The
    /// high-breakdown estimators have their own starts, and a nearly singular one is not used.
    pub fn with_start<'b>(self, start: &'b Ellipsoid<T>) -> Samples<'b, T>
    where
        'a: 'b,
    {
        let mut samples: Samples<'b, T> = self;
        samples.rows.start = start.as_start();
        samples
    }
}

#[derive(Serialize, Deserialize)]
struct SavedEllipsoid<T> {
    format_version: FormatVersion<1>,
    location: Vec<T>,
    scatter: Vec<T>,
    whitener: Vec<T>,
    normals: Vec<T>,
    ln_det: Option<f64>,
}

impl<T> From<Ellipsoid<T>> for SavedEllipsoid<T> {
    fn from(Ellipsoid { location, scatter, whitener, normals, ln_det }: Ellipsoid<T>) -> Self {
        Self {
            format_version: FormatVersion::default(),
            location,
            scatter,
            whitener,
            normals,
            ln_det,
        }
    }
}

impl<T> TryFrom<SavedEllipsoid<T>> for Ellipsoid<T> {
    type Error = String;

    /// Every stored ellipsoid is read through here, where an older version is upgraded.
    fn try_from(stored: SavedEllipsoid<T>) -> Result<Self, String> {
        let SavedEllipsoid { location, scatter, whitener, normals, ln_det, .. } = stored;
        let dim = location.len();
        let whole = scatter.len() == dim * dim && whitener.len() + normals.len() == dim * dim;
        if !whole
            || whitener.is_empty()
            || !whitener.len().is_multiple_of(dim)
            || (ln_det.is_none() && !normals.is_empty())
        {
            return Err("the sizes of the fit's matrices do not match its location".into());
        }
        Ok(Self { location, scatter, whitener, normals, ln_det })
    }
}
