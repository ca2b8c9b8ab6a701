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
    /// Two parts of a model with different numbers of variables.
    #[error("{name} has {found} variables, but the model has {expected}")]
    DimensionMismatch {
        /// The part that does not fit.
        name: &'static str,
        /// The model's dimension.
        expected: usize,
        /// The part's dimension.
        found: usize,
    },
    /// A radial law of one field with a scatter matrix of the other.
    #[error("the radial law is for {0} data, but the scatter matrix is not")]
    FieldMismatch(crate::Field),
    /// Text that names no law, field or coupling.
    #[error("{text:?} is not a {kind}: write {expected}")]
    UnknownName {
        /// What the text should have named.
        kind: &'static str,
        /// The text.
        text: String,
        /// The spellings that are understood.
        expected: &'static str,
    },
    /// The texture coupling, for a law that is not given as a compound Gaussian.
    #[error("this law is not defined by a texture, so its coupling can only be independent")]
    NoTexture,
    /// A user's law whose density is not a probability density.
    #[error(
        "the law's density integrates to {0}, not 1: check its constant, and list its jumps in `kinks`"
    )]
    NotNormalised(f64),
    /// A pseudo-covariance that cannot go with its covariance.
    #[error(
        "the pseudo-covariance must be finite, symmetric, and small enough to leave [[C, P], [P*, C*]] positive definite"
    )]
    InvalidPseudoCovariance,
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

pub(crate) fn require_dim(name: &'static str, found: usize, expected: usize) -> Result<(), Error> {
    if found == expected { Ok(()) } else { Err(Error::DimensionMismatch { name, expected, found }) }
}

pub(crate) fn require_probability(name: &'static str, value: f64) -> Result<f64, Error> {
    require(name, value, (0.0..=1.0).contains(&value), "between 0 and 1")
}
