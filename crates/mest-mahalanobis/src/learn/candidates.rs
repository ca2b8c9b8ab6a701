//! The laws that scores may follow: the reference, times each of a range of textures.

use ces_models::Law;
use ces_models::special::trigamma;

use crate::{Error, TailCurve};

// Each range runs from the heaviest tail that is met in practice to one that no table tells from
// the Gaussian's, in steps that a thousand rows hardly resolve.
const STUDENT_NU: [f64; 15] =
    [1.0, 1.4, 2.0, 2.5, 3.0, 4.0, 5.0, 6.5, 8.0, 11.0, 15.0, 22.0, 35.0, 60.0, 120.0];
const K_NU: [f64; 9] = [0.3, 0.5, 0.7, 1.0, 1.5, 2.0, 3.0, 5.0, 10.0];
const LOG_NORMAL_DEVIATIONS: [f64; 8] = [0.6, 0.9, 1.2, 1.6, 2.1, 2.8, 3.7, 5.0];

// The prior weight of each family. They balance the rates of small tables on the simulated grid,
// where more weight on the Gaussian means more false alarms in heavy tails.
const GAUSSIAN_PRIOR: f64 = 0.66;
const STUDENT_PRIOR: f64 = 0.14;
const K_PRIOR: f64 = 0.08;
const LOG_NORMAL_PRIOR: f64 = 0.06;
pub const PARETO_PRIOR: f64 = 0.06;

/// A candidate is tabulated down to this tail, and is a power law beyond.
const SMALLEST_TAIL: f64 = 1e-15;
/// Densities this far below their peak, in the logarithm, add nothing to that tail.
const DEPTH: f64 = 40.0;

/// The law of a factor that multiplies a Gaussian sample's score.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Texture {
    Constant,
    Student { nu: f64 },
    K { nu: f64 },
    LogNormal { deviation: f64 },
}

/// One law that the scores may follow, but for its scale.
pub struct Candidate {
    pub texture: Texture,
    pub prior: f64,
    pub curve: TailCurve,
}

pub struct Candidates {
    /// The first is the reference itself.
    pub laws: Vec<Candidate>,
    /// Whether the scores have no units, so that the reference may hold at its own scale.
    pub is_pivotal: bool,
}

impl Candidates {
    pub fn new(reference: &TailCurve, is_pivotal: bool) -> Result<Self, Error> {
        let families: [(f64, &[Texture]); 4] = [
            (GAUSSIAN_PRIOR, &[Texture::Constant]),
            (STUDENT_PRIOR, &STUDENT_NU.map(|nu| Texture::Student { nu })),
            (K_PRIOR, &K_NU.map(|nu| Texture::K { nu })),
            (
                LOG_NORMAL_PRIOR,
                &LOG_NORMAL_DEVIATIONS.map(|deviation| Texture::LogNormal { deviation }),
            ),
        ];
        let lattice = Lattice::new(reference);
        let mut laws = Vec::new();
        for (prior, textures) in families {
            for &texture in textures {
                let prior = prior / textures.len() as f64;
                laws.push(Candidate { texture, prior, curve: lattice.times(texture)? });
            }
        }
        Ok(Self { laws, is_pivotal })
    }

    pub fn reference(&self) -> &TailCurve {
        &self.laws[0].curve
    }
}

impl Texture {
    /// The law of the data, if it has a name.
    pub fn law(self) -> Option<Law> {
        match self {
            Self::Constant => Some(Law::Gaussian),
            Self::Student { nu } => Some(Law::Student { nu }),
            Self::K { nu } => Some(Law::K { nu }),
            Self::LogNormal { .. } => None,
        }
    }

    /// The law of this factor times a score that follows `reference`.
    pub fn times(self, reference: &TailCurve) -> Result<TailCurve, Error> {
        Lattice::new(reference).times(self)
    }

    /// Of the factor's logarithm, relative to its peak at zero.
    fn ln_density(self, ln_factor: f64) -> f64 {
        match self {
            Self::Constant => f64::from(ln_factor == 0.0).ln(),
            Self::Student { nu } => -0.5 * nu * (ln_factor + (-ln_factor).exp_m1()),
            Self::K { nu } => nu * (ln_factor - ln_factor.exp_m1()),
            Self::LogNormal { deviation } => -0.5 * (ln_factor / deviation).powi(2),
        }
    }

    /// Of the factor's logarithm.
    pub fn deviation(self) -> f64 {
        match self {
            Self::Constant => 0.0,
            Self::Student { nu } => trigamma(0.5 * nu).sqrt(),
            Self::K { nu } => trigamma(nu).sqrt(),
            Self::LogNormal { deviation } => deviation,
        }
    }
}

/// A reference's tail at evenly spaced log-scores, on which a product is a discrete convolution.
struct Lattice<'a> {
    reference: &'a TailCurve,
    /// Of the log-score.
    deviation: f64,
    first: f64,
    step: f64,
    /// Before them the tail is 1, and after them 0.
    tails: Vec<f64>,
    median: usize,
}

impl<'a> Lattice<'a> {
    /// The trapezoidal rule needs about a node for each standard deviation of either factor.
    const WIDEST_STEP: f64 = 0.12;
    const NARROWEST_STEP: f64 = 0.005;

    fn new(reference: &'a TailCurve) -> Self {
        let [first, low, median, high, last] =
            [1.0 - 1e-5, 0.84, 0.5, 0.16, SMALLEST_TAIL / 100.0].map(|p| reference.ln_quantile(p));
        let deviation = 0.5 * (high - low);
        let step = (0.7 * deviation).clamp(Self::NARROWEST_STEP, Self::WIDEST_STEP);
        let (first, last) = (first.max(median - DEPTH), last.min(median + 2.0 * DEPTH));
        let nodes = 0..=((last - first) / step) as usize;
        let tails = nodes.map(|node| reference.tail_of_log(first + node as f64 * step)).collect();
        Self {
            reference,
            deviation,
            first,
            step,
            tails,
            median: ((median - first) / step) as usize,
        }
    }

    fn times(&self, texture: Texture) -> Result<TailCurve, Error> {
        if texture == Texture::Constant {
            return Ok(self.reference.clone());
        }
        let ln_density = |node: isize| texture.ln_density(node as f64 * self.step);
        // Small factors only shape the bulk, which needs far less depth.
        let below = (1..).take_while(|&node| ln_density(-node) > -0.25 * DEPTH).count() as isize;
        let above = (1..).take_while(|&node| ln_density(node) > -DEPTH).count() as isize;
        let weights: Vec<f64> = (-below..=above).rev().map(|node| ln_density(node).exp()).collect();
        let total: f64 = weights.iter().sum();
        let tail = |node: isize| {
            let (start, count) = (node - above, weights.len() as isize);
            let (certain, rest) = weights.split_at((-start).clamp(0, count) as usize);
            let tails = self.tails.iter().skip(start.max(0) as usize);
            let uncertain: f64 = rest.iter().zip(tails).map(|(weight, tail)| weight * tail).sum();
            (certain.iter().sum::<f64>() + uncertain) / total
        };
        let width = self.deviation.hypot(texture.deviation()) / self.step;
        let (mut node, mut stride) = (self.median as f64 - 4.0 * width, (width / 3.0).max(1.0));
        let points = std::iter::from_fn(|| {
            let (at, p) = (node.floor(), tail(node.floor() as isize));
            // A far tail is nearly a straight line, and needs fewer points.
            stride *= if p < 1e-3 { 1.1 } else { 1.0 };
            node += stride;
            (p > SMALLEST_TAIL).then_some((self.first + at * self.step, p, 0.0))
        });
        TailCurve::from_logs(points)
    }
}
