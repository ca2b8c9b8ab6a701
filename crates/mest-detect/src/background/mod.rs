//! What each pixel is scored against: the whole scene, or its own window.

mod dead_bands;
mod held_out;
pub mod labelled;
pub mod null_model;
pub mod preparation;
mod preparing;
pub mod reading;
pub mod score_rows;
mod score_windows;
pub mod sliding;
pub mod window;
