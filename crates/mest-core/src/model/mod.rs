//! What a fit describes: the objects that score samples.

pub mod derived;
pub mod ellipsoid;
pub mod fit;
pub mod loading;
pub mod mixture;
