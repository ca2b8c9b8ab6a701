//! Samples from the matrices of faer, `ndarray` and `nalgebra`, one to a row and of any strides.

use ces_models::Widen;
use faer::MatRef;

use crate::Samples;

fn from_entries<'a, E: Widen>(
    (count, dim): (usize, usize),
    entry: impl Fn(usize, usize) -> E + Send + Sync + 'a,
) -> Samples<'a, E::Wide> {
    Samples::from_reader(count, dim, move |first, rows| {
        for (i, row) in (first..).zip(rows.chunks_exact_mut(dim)) {
            row.iter_mut().enumerate().for_each(|(j, value)| *value = entry(i, j).widen());
        }
    })
}

impl<'a, E: Widen> From<MatRef<'a, E>> for Samples<'a, E::Wide> {
    fn from(matrix: MatRef<'a, E>) -> Self {
        from_entries(matrix.shape(), move |i, j| matrix[(i, j)])
    }
}

#[cfg(feature = "ndarray")]
impl<'a, E: Widen> From<ndarray::ArrayView2<'a, E>> for Samples<'a, E::Wide> {
    fn from(array: ndarray::ArrayView2<'a, E>) -> Self {
        match array.to_slice() {
            Some(values) => Self::from_whole_rows(values, array.nrows(), array.ncols()),
            None => from_entries(array.dim(), move |i, j| array[(i, j)]),
        }
    }
}

/// Takes a reference to a matrix or to a view.
#[cfg(feature = "nalgebra")]
impl<'a, E: Widen, R, C, S> From<&'a nalgebra::Matrix<E, R, C, S>> for Samples<'a, E::Wide>
where
    R: nalgebra::Dim,
    C: nalgebra::Dim,
    S: nalgebra::RawStorage<E, R, C> + Sync,
{
    fn from(matrix: &'a nalgebra::Matrix<E, R, C, S>) -> Self {
        from_entries(matrix.shape(), move |i, j| matrix[(i, j)])
    }
}
