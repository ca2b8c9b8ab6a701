//! Scans against naive scoring, closed forms and counted false alarms.

mod change;
mod chunks;
mod clutter;
mod combined;
mod design;
mod objects;
mod pipeline;
mod rates;
mod released;
mod scatter_maps;
mod scores;
mod signatures;
mod thresholds;
mod untidy_scenes;
