//! What each pixel is scored against: the whole scene, or its own window.

mod dead_bands;
mod held_out;
pub mod labelled;
pub mod null_model;
pub mod preparation;
mod preparing;
mod reading;
pub mod score_rows;
pub mod sliding;
pub mod window;
