//! Daily log returns of four stock indices, each day scored against the 250 before it.

use std::path::Path;

use anyhow::Result;
use mest_core::{Control, Samples};
use mest_io::ReadOptions;
use mest_mahalanobis::{Detector, LawChoice};
use rayon::prelude::*;

use crate::markdown::table;

const HISTORY: usize = 250;

/// `None` without the public data.
pub fn table_of_alarms() -> Result<Option<String>> {
    let Some(folder) = std::env::var_os("MEST_TEST_DATA") else {
        eprintln!("skipped the stock returns: MEST_TEST_DATA is not set");
        return Ok(None);
    };
    let path = Path::new(&folder).join("tables/EuStockMarkets.csv");
    let array = mest_io::read(path, &ReadOptions::default())?.array;
    let (prices, dim) = (array.to_vec::<f64>(), array.columns());
    let returns: Vec<f64> =
        prices.iter().zip(&prices[dim..]).map(|(before, after)| (after / before).ln()).collect();
    let days = HISTORY..returns.len() / dim;
    let mut rows = Vec::new();
    for law in [LawChoice::Auto, LawChoice::ChiSquared, LawChoice::BetaPrime] {
        let detector = Detector::new().with_law(law);
        let alarm = |day: usize| {
            let history = Samples::new(&returns[(day - HISTORY) * dim..day * dim], dim)?;
            let trained = detector.fit(&history, &Control::sequential())?.detector;
            Ok(trained.test(&Samples::new(&returns[day * dim..][..dim], dim)?)?.outliers.len())
        };
        let alarms: usize = days.clone().into_par_iter().map(alarm).sum::<Result<_>>()?;
        let percent = 100.0 * alarms as f64 / days.len() as f64;
        rows.push(vec![
            format!("`{law}`"),
            format!("{alarms} of {}", days.len()),
            format!("{percent:.1}%"),
        ]);
    }
    Ok(Some(table(&["Law", "Days flagged", "At a nominal 1%"], rows)))
}
