//! The Wishart likelihood ratio of one shape against one for each sample, with Box's correction.

use ces_models::Scalar;
use ces_models::linalg::determinant_root;
use mest_core::Ellipsoid;

use crate::inference::shape_parameters;

/// Box's factor is for many samples. With very few it would reach zero.
const LEAST_FACTOR: f64 = 0.1;

/// The shapes of several fits of full rank. It keeps its memory, for a loop over many sets of them.
#[derive(Clone, Debug)]
pub struct Shapes<T> {
    dim: usize,
    /// Each scatter with a determinant of 1, times its size.
    weighted: Vec<T>,
    sizes: Vec<f64>,
    scratch: Vec<T>,
}

impl<T: Scalar> Shapes<T> {
    /// None yet, of `dim` variables.
    pub fn new(dim: usize) -> Self {
        Self { dim, weighted: Vec::new(), sizes: Vec::new(), scratch: Vec::new() }
    }

    /// The Gaussian samples that Tyler's fit of so many `samples` about a known location is worth.
    #[inline]
    pub fn tyler_samples(dim: usize, samples: usize) -> f64 {
        (samples * dim) as f64 / (dim as f64 + T::FIELD.r())
    }

    /// Forgets the shapes.
    pub fn clear(&mut self) {
        self.weighted.clear();
        self.sizes.clear();
    }

    /// Adds a fit that is worth so many Gaussian samples. It returns what its scatter is divided by.
    #[inline]
    pub fn push(&mut self, fit: &Ellipsoid<T>, equivalent_samples: f64) -> f64 {
        self.scratch.clear();
        self.scratch.extend_from_slice(fit.scatter_entries());
        let size = determinant_root(&mut self.scratch, self.dim);
        let factor = equivalent_samples / size;
        self.weighted.extend(fit.scatter_entries().iter().map(|&entry| entry * factor));
        self.sizes.push(equivalent_samples);
        size
    }

    /// The degrees of freedom of [`Self::statistic`] for so many `samples`.
    pub fn degrees_of_freedom(dim: usize, samples: usize) -> usize {
        (samples - 1) * shape_parameters(T::FIELD, dim)
    }

    /// It is about χ² if the shapes are equal, and does not change with the data's coordinates.
    #[inline]
    pub fn statistic(&mut self) -> f64 {
        let (m, r, count) = (self.dim as f64, T::FIELD.r(), self.sizes.len());
        let lost = (2.0 * m * m + 3.0 * (r - 1.0) * m - 1.0) / (6.0 * (m + r - 1.0));
        let inverses = self.sizes.iter().map(|size| size.recip()).sum::<f64>();
        let excess = (inverses - self.sizes.iter().sum::<f64>().recip()) / (count - 1) as f64;
        (self.misfit(0..count) * (1.0 - lost * excess).max(LEAST_FACTOR)).clamp(0.0, f64::INFINITY)
    }

    /// Twice the log-likelihood that these `samples` lose by sharing one shape.
    #[inline]
    pub fn misfit(&mut self, samples: std::ops::Range<usize>) -> f64 {
        let total = self.pool(samples);
        let ratio = determinant_root(&mut self.scratch, self.dim) / total;
        2.0 / T::FIELD.r() * total * self.dim as f64 * ratio.ln()
    }

    /// A multiple of the mean of all shapes.
    pub(crate) fn common(&mut self) -> &[T] {
        self.pool(0..self.sizes.len());
        &self.scratch
    }

    /// Puts their weighted sum into the scratch, and returns their total size.
    #[inline]
    fn pool(&mut self, samples: std::ops::Range<usize>) -> f64 {
        let entries = self.dim * self.dim;
        self.scratch.clear();
        self.scratch.resize(entries, T::default());
        for shape in
            self.weighted[samples.start * entries..samples.end * entries].chunks_exact(entries)
        {
            self.scratch.iter_mut().zip(shape).for_each(|(sum, &entry)| *sum += entry);
        }
        self.sizes[samples].iter().sum()
    }
}
