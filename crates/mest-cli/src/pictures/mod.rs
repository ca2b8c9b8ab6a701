//! Pictures, as PNG and as SVG.

pub mod canvas;
pub mod chart;
