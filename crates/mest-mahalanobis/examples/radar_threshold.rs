//! The threshold for one false alarm in a million, in K-distributed clutter.

use ces_models::{Field, Law};
use mest_core::{Control, Estimator};
use mest_mahalanobis::{Accuracy, Calibrator, Error, NullLaw, Setting, Tested};

fn main() -> Result<(), Error> {
    let (pulses, range_cells, pfa) = (8, 32, 1e-6);
    let estimator = Estimator::tyler().zero_mean();
    let setting =
        Setting::new(Field::Complex, pulses, range_cells, &estimator, Law::K { nu: 2.0 })?;
    let calibrator = Calibrator::new(Accuracy::for_rate(pfa));
    let law = calibrator.null_law(&setting, Tested::New, &Control::default())?;
    println!(
        "threshold {:.1}, with a rate good to {:.0}%",
        law.threshold(pfa),
        100.0 * law.relative_error(pfa)
    );

    let usual = NullLaw::chi_squared(Field::Complex, pulses).threshold(pfa);
    println!("the χ² threshold, {usual:.1}, would fire at a rate of {:.1e}", law.p_value(usual));
    Ok(())
}
