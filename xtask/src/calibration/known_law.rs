//! Every estimator, size and law, with the law given: ours beside χ² and the beta laws.

use std::fmt;

use anyhow::Result;
use ces_models::{Complex64, Field, Law};
use mest_core::{Control, Estimator, Method};
use mest_mahalanobis::{Accuracy, Calibrator, NullLaw, Setting, Tested};
use mest_sim::Estimate;
use rayon::prelude::*;

use super::judge::{Claim, judge};
use crate::generated::{Generated, publish};
use crate::markdown::{significant, table};

const ESTIMATORS: [(&str, Method); 5] = [
    ("Tyler", Method::Tyler),
    ("Huber", Method::Huber { q: Method::DEFAULT_Q }),
    ("Student", Method::Student { nu: Some(3.0) }),
    ("MCD", Method::Mcd),
    ("MM", Method::Mm { efficiency: Method::DEFAULT_EFFICIENCY }),
];
const LAWS: [Law; 4] =
    [Law::Gaussian, Law::Student { nu: 2.0 }, Law::Student { nu: 5.0 }, Law::K { nu: 1.0 }];
const RATES: [f64; 4] = [1e-2, 1e-3, 1e-4, 1e-6];
const HEADER: &str =
    "estimator,field,m,K,location,law,tested,rate,mest,error,judge,chi_squared,beta";
/// The most that either judge may spend on one case, in the units of a calibration's budget.
const JUDGE_BUDGET: f64 = 20.0;

#[derive(Clone)]
struct Case {
    name: &'static str,
    estimator: Estimator,
    located: bool,
    field: Field,
    dim: usize,
    samples: usize,
    law: Law,
}

/// Realised over nominal, for one case at one rate.
pub struct Verdict {
    case: Case,
    tested: Tested,
    rate: f64,
    ours: Estimate,
    /// Whether plain trials could not reach the rate, so that a second calibration judged.
    by_splitting: bool,
    /// χ², and the beta prime or the beta law.
    classical: [Estimate; 2],
}

/// How far from 1 the ratio may be.
fn margin(rate: f64) -> f64 {
    if rate < 1e-5 { 0.25 } else { 0.1 }
}

fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    for dim in [3, 10, 30] {
        for (name, method) in ESTIMATORS {
            for (times, located) in [(2, false), (3, false), (3, true), (10, false), (10, true)] {
                let joint = Estimator::new(method.clone());
                let estimator = if located { joint } else { joint.zero_mean() };
                for field in [Field::Real, Field::Complex] {
                    let (estimator, samples) = (&estimator, times * dim);
                    cases.extend(LAWS.map(|law| Case {
                        name,
                        estimator: estimator.clone(),
                        located,
                        field,
                        dim,
                        samples,
                        law,
                    }));
                }
            }
        }
    }
    cases
}

impl Case {
    fn verdicts(&self) -> Result<Vec<Verdict>> {
        let setting = Setting::new(self.field, self.dim, self.samples, &self.estimator, self.law)?;
        let new_rates = if self.estimator.method.is_high_breakdown() { 2 } else { RATES.len() };
        let new = RATES[..new_rates].iter().map(|&rate| (Tested::New, rate));
        let mut claims = Vec::new();
        for (tested, rate) in new.chain(RATES[..2].iter().map(|&rate| (Tested::Training, rate))) {
            let laws = [
                null_law(&setting, tested, Accuracy::for_rate(rate))?,
                NullLaw::chi_squared(self.field, self.dim),
                NullLaw::beta_prime(&setting, tested)?,
            ];
            claims.extend(laws.map(|law| Claim { tested, rate, threshold: law.threshold(rate) }));
        }
        let plain = if self.field == Field::Real { judge::<f64> } else { judge::<Complex64> };
        let trial = self.estimator.typical_operations(self.field, setting.dim(), setting.samples());
        let budget = (JUDGE_BUDGET * Accuracy::BUDGET_UNIT / trial).floor();
        let is_settled = |index: usize, ratio: Estimate, trials: u64| {
            let (margin, error) = (margin(claims[index].rate), ratio.standard_error);
            if !index.is_multiple_of(3) {
                return error < 0.1 * ratio.value || trials as f64 > budget / 100.0;
            }
            let final_error = error / ratio.value * (trials as f64 / budget).sqrt();
            let is_hopeless = claims[index].tested == Tested::New && final_error > 0.3 * margin;
            is_hopeless || is_clear(ratio, margin)
        };
        let estimator = self.estimator.clone().with_tolerance(1e-6);
        let ratios = plain(&setting, &estimator, &claims, budget as u64, is_settled)?;
        let verdict = |(claims, ratios): (&[Claim], &[Estimate])| {
            let (claim @ Claim { tested, rate, .. }, mut ours) = (claims[0], ratios[0]);
            let by_splitting = tested == Tested::New && !is_precise(ours, margin(rate));
            if by_splitting {
                ours = second_opinion(&setting, claim)?;
            }
            let classical = [ratios[1], ratios[2]];
            Ok(Verdict { case: self.clone(), tested, rate, ours, by_splitting, classical })
        };
        claims.chunks(3).zip(ratios.chunks(3)).map(verdict).collect()
    }
}

fn null_law(setting: &Setting, tested: Tested, accuracy: Accuracy) -> Result<NullLaw> {
    Ok(Calibrator::new(accuracy).null_law(setting, tested, &Control::sequential())?)
}

fn is_precise(ratio: Estimate, margin: f64) -> bool {
    // The spread of chances that are all nearly zero underflows.
    ratio.standard_error > 0.0 && ratio.standard_error < 0.3 * margin * ratio.value
}

/// Whether more trials would hardly change on which side of the margin the ratio is.
fn is_clear(ratio: Estimate, margin: f64) -> bool {
    let slack = ((ratio.value - 1.0).abs() - margin).abs();
    is_precise(ratio, margin) && ratio.standard_error < (slack / 2.5).max(0.1 * margin)
}

/// The calibration's own simulation with another seed, for tails that plain trials never reach.
fn second_opinion(setting: &Setting, Claim { rate, threshold, .. }: Claim) -> Result<Estimate> {
    let opinion = |relative_error, seed| {
        let accuracy = Accuracy::for_rate(rate)
            .with_relative_error(relative_error)
            .with_budget(JUDGE_BUDGET)
            .with_seed(seed);
        let law = null_law(setting, Tested::New, accuracy)?;
        let value = law.p_value(threshold) / rate;
        Ok(Estimate { value, standard_error: value * law.relative_error(rate) })
    };
    let first = opinion(0.02, 1)?;
    if is_clear(first, margin(rate)) { Ok(first) } else { opinion(0.01, 2) }
}

impl Verdict {
    fn holds(&self) -> bool {
        (self.ours.value - 1.0).abs() <= margin(self.rate)
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, field, dim, samples, law, .. } = self;
        let location = if self.located { "estimated" } else { "known" };
        write!(f, "{name},{field},{dim},{samples},{location},{law}")
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { case, rate, ours: Estimate { value, standard_error }, .. } = self;
        let tested = if self.tested == Tested::New { "new" } else { "training" };
        let judge = if self.by_splitting { "splitting" } else { "plain" };
        let [chi, beta] = self.classical.map(|ratio| significant(ratio.value, 2));
        write!(f, "{case},{tested},{rate:e},{value:.3},{standard_error:.3},{judge},{chi},{beta}")
    }
}

/// Judges the cases whose line holds each of `texts`, and shows each as it is done.
pub fn judge_matching(texts: &[String]) -> Result<Vec<Verdict>> {
    let matches = |case: &Case| texts.iter().all(|text| case.to_string().contains(text));
    let judged =
        cases().into_iter().filter(matches).enumerate().par_bridge().map(|(index, case)| {
            let verdicts = case.verdicts()?;
            for verdict in &verdicts {
                eprintln!("{verdict}{}", if verdict.holds() { "" } else { "  <- outside" });
            }
            Ok((index, verdicts))
        });
    let mut judged = judged.collect::<Result<Vec<_>>>()?;
    judged.sort_by_key(|&(index, _)| index);
    Ok(judged.into_iter().flat_map(|(_, verdicts)| verdicts).collect())
}

/// Writes every verdict to docs/calibration.csv, and returns their summary.
pub fn publish_cases() -> Result<String> {
    let verdicts = judge_matching(&[])?;
    let lines: String = verdicts.iter().map(|verdict| format!("{verdict}\n")).collect();
    let file = Generated { path: "calibration.csv".into(), text: format!("{HEADER}\n{lines}") };
    publish(&crate::repository::root().join("docs"), &[file], false)?;
    Ok(summary(&verdicts))
}

fn summary(verdicts: &[Verdict]) -> String {
    let mut rows = Vec::new();
    for (side, tested) in [("new", Tested::New), ("training", Tested::Training)] {
        for ((name, _), rate) in ESTIMATORS.iter().flat_map(|named| RATES.map(|rate| (named, rate)))
        {
            let is_member = |verdict: &&Verdict| {
                (verdict.case.name, verdict.tested, verdict.rate) == (name, tested, rate)
            };
            let group: Vec<&Verdict> = verdicts.iter().filter(is_member).collect();
            let span = |digits, ratio: fn(&Verdict) -> Estimate| {
                let values = group.iter().map(|verdict| ratio(verdict).value);
                let ends = [f64::min, f64::max].map(|pick| values.clone().reduce(pick));
                let end = |end: f64| if end < 0.01 { "0".into() } else { significant(end, digits) };
                ends.into_iter().flatten().map(end).collect::<Vec<_>>().join(" – ")
            };
            let within = group.iter().filter(|verdict| verdict.holds()).count();
            rows.extend((!group.is_empty()).then(|| {
                vec![
                    side.into(),
                    name.to_string(),
                    format!("{rate:e}"),
                    format!("**{}**", span(3, |verdict| verdict.ours)),
                    format!("{within} of {}", group.len()),
                    span(2, |verdict| verdict.classical[0]),
                    span(2, |verdict| verdict.classical[1]),
                ]
            }));
        }
    }
    table(&["Samples", "Estimator", "Rate", "mest", "Within the margin", "χ²", "Beta laws"], rows)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[ignore = "slow, so only .ci/run runs it"]
    fn slow_a_small_part_of_the_table_holds() {
        let cases = [
            "Tyler,complex,3,30,estimated,k:1",
            "Huber,real,3,9,known,student:2",
            "Student,complex,10,100,known,student:5",
            "MCD,real,3,30,estimated,gaussian",
        ];
        let verdicts: Vec<Verdict> =
            cases.iter().flat_map(|&case| judge_matching(&[case.into()]).unwrap()).collect();
        assert_eq!(verdicts.len(), 22);
        for verdict in verdicts {
            assert!(verdict.holds(), "{verdict}");
            assert!((verdict.classical[0].value - 1.0).abs() > 0.5, "χ² passes: {verdict}");
        }
    }
}
