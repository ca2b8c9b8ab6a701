//! Scans against naive scoring, closed forms and counted false alarms.

mod chunks;
mod clutter;
mod pipeline;
mod rates;
mod released;
mod scores;
mod thresholds;
mod untidy_scenes;
