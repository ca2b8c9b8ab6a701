//! A study run in two parts, as two jobs would, and set beside the theory.

use ces_models::{Field, Law};
use mest_core::{Control, Estimator};
use mest_sim::{SimError, Study};

fn main() -> Result<(), SimError> {
    let study = Study::new(
        Estimator::student(2.0).zero_mean(),
        Law::Student { nu: 2.0 },
        Field::Complex,
        5,
        1000,
    );
    let mut results = study.run_range(0..4000, &Control::default())?;
    results.merge(study.run_range(4000..study.trials, &Control::default())?)?;

    println!("{} trials, {}", results.trials(), results.failures());
    for figure in results.figures() {
        println!(
            "{:7} {}, in theory {:.4}",
            figure.name,
            figure.simulated,
            figure.theory.unwrap_or(f64::NAN)
        );
    }
    Ok(())
}
