//! What each pixel is scored against: the whole scene, or its own window.

mod dead_bands;
pub mod labelled;
mod null_model;
pub mod preparation;
pub mod score_rows;
pub mod sliding;
pub mod strip;
pub mod window;
