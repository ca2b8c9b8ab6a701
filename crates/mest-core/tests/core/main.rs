//! The estimators against a naive implementation, published results and their own invariances.

/// Runs a test that is generic over the scalar for real and for complex data.
macro_rules! in_both_fields {
    ($($test:ident),* $(,)?) => {
        mod real {
            $(#[test] fn $test() { super::$test::<f64>(); })*
        }
        mod complex {
            $(#[test] fn $test() { super::$test::<mest_core::Complex64>(); })*
        }
    };
}

mod bad_input;
mod batches;
mod constraints;
mod data;
mod equations;
mod few_samples;
mod high_breakdown;
mod invariance;
mod naive;
mod public_data;
mod random_abuse;
mod stored;
mod untidy_data;
