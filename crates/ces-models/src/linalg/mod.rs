//! Dense linear algebra on row-major slices of either field.
//!
//! Each call into faer resolves the scalar type here, so that faer's generic code is compiled once
//! rather than in every crate that uses it. All of it runs on the calling thread. A function panics
//! if the lengths of its slices do not make whole matrices that go together.

/// Calls `typed::<T>` through a function that is not generic. Its arguments hold real parts.
macro_rules! compiled_once {
    ($typed:ident($($name:ident: $type:ty),*) -> $output:ty) => {{
        #[inline(never)]
        fn in_field(field: $crate::Field, $($name: $type),*) -> $output {
            match field {
                $crate::Field::Real => $typed::<f64>($($name),*),
                $crate::Field::Complex => $typed::<$crate::Complex64>($($name),*),
            }
        }
        in_field(T::FIELD, $($name),*)
    }};
}

mod affine;
mod decomposition;
mod entrywise;
mod product;

pub use affine::AffineMap;
pub use decomposition::{
    Panel, compress_rows, determinant_root, hermitian_eigen, right_singular_vectors,
    whiten_triangle,
};
pub(crate) use decomposition::{cholesky, solve_lower};
pub use entrywise::{
    adjoint, conjugate, inner_product, make_hermitian, normalise, row_major, squared_norm,
    subtract, transpose,
};
pub use product::{apply, multiply, multiply_transposed, outer_products, weighted_outer_products};
