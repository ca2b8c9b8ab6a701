//! What can go wrong when a model is built.

/// A parameter or a matrix that describes no distribution. Rows and columns count from 0.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A number outside its range.
    #[error("{name} must be {expected}, but it is {value}")]
    InvalidParameter {
        /// The parameter.
        name: &'static str,
        /// The value that was given.
        value: f64,
        /// The values that are allowed.
        expected: &'static str,
    },
    /// A matrix that is empty or not square.
    #[error("the matrix must be square and not empty, but it is {rows} × {columns}")]
    NotSquare {
        /// Its number of rows.
        rows: usize,
        /// Its number of columns.
        columns: usize,
    },
    /// A matrix with NaN or infinity in it.
    #[error("the matrix has NaN or infinity in row {}, column {}", row + 1, column + 1)]
    NotFinite {
        /// The entry's row.
        row: usize,
        /// The entry's column.
        column: usize,
    },
    /// A matrix that differs from its (conjugate) transpose by more than rounding.
    #[error("the matrix is not symmetric (Hermitian, if complex) in row {}, column {}", row + 1, column + 1)]
    NotHermitian {
        /// The entry's row.
        row: usize,
        /// The entry's column.
        column: usize,
    },
    /// A matrix that is singular or indefinite.
    #[error(
        "the matrix is not positive definite: column {} has no variance left once the columns before it are accounted for",
        column + 1
    )]
    NotPositiveDefinite {
        /// The first column at which the factorisation fails.
        column: usize,
    },
}

/// Passes `value` on if it is `valid`.
pub(crate) fn require(
    name: &'static str,
    value: f64,
    valid: bool,
    expected: &'static str,
) -> Result<f64, Error> {
    if valid { Ok(value) } else { Err(Error::InvalidParameter { name, value, expected }) }
}
