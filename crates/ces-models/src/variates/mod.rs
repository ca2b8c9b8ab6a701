//! Uniform, normal and gamma variates in blocks.
//!
//! Eight xoshiro256++ generators, keyed from the caller's, run side by side. The loops are plain
//! Rust that `pulp` compiles for each instruction set. The lane count is fixed and every operation is
//! correctly rounded, so all instruction sets give the same numbers.

mod elementary;

use std::f64::consts::FRAC_PI_2;

use pulp::{Arch, Simd, WithSimd};
use rand::Rng;

use elementary::{exp, ln, sin_cos};

const LANES: usize = 8;

/// How many variates are made in one pass. It fixes the order in which the streams are used.
pub(crate) const BLOCK: usize = 128;

type Lanes = [u64; LANES];

#[derive(Clone, Copy)]
enum Variate {
    Uniform,
    Normal { variance: f64 },
    Gamma { shape: f64 },
}

pub(crate) struct Variates {
    state: [Lanes; 4],
    arch: Arch,
}

impl Variates {
    pub fn keyed_from(rng: &mut dyn Rng) -> Self {
        let mut state = [[0; LANES]; 4];
        rng.fill_bytes(bytemuck::bytes_of_mut(&mut state));
        Self { state: state.map(|words| words.map(u64::from_le)), arch: Arch::new() }
    }

    /// Uniform on (0, 1), in steps of 2⁻⁵².
    pub fn uniform(&mut self, out: &mut [f64]) {
        self.fill(Variate::Uniform, out);
    }

    /// Centred normal, by Box and Muller's method, which reaches 8.57 standard deviations.
    pub fn normal(&mut self, variance: f64, out: &mut [f64]) {
        self.fill(Variate::Normal { variance }, out);
    }

    /// Gamma with scale 1, by Marsaglia and Tsang's method. Never zero.
    pub fn gamma(&mut self, shape: f64, out: &mut [f64]) {
        self.fill(Variate::Gamma { shape }, out);
    }

    fn fill(&mut self, variate: Variate, out: &mut [f64]) {
        self.arch.dispatch(Fill { state: &mut self.state, variate, out });
    }
}

struct Fill<'a> {
    state: &'a mut [Lanes; 4],
    variate: Variate,
    out: &'a mut [f64],
}

impl WithSimd for Fill<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        for out in self.out.chunks_mut(BLOCK) {
            // Working on whole vectors leaves the loops no scalar remainder.
            let mut block = [0.0; BLOCK];
            let padded = &mut block[..out.len().next_multiple_of(2 * LANES)];
            match self.variate {
                Variate::Uniform => uniform(self.state, padded),
                Variate::Normal { variance } => normal(self.state, variance, padded),
                Variate::Gamma { shape } => gamma(self.state, shape, padded),
            }
            out.copy_from_slice(&padded[..out.len()]);
        }
    }
}

/// Fills whole vectors with random bits.
#[inline(always)]
fn bits(state: &mut [Lanes; 4], out: &mut [f64]) {
    let [a, b, c, d] = state;
    for vector in out.as_chunks_mut::<LANES>().0 {
        for lane in 0..LANES {
            vector[lane] =
                f64::from_bits(a[lane].wrapping_add(d[lane]).rotate_left(23).wrapping_add(a[lane]));
            let shifted = b[lane] << 17;
            c[lane] ^= a[lane];
            d[lane] ^= b[lane];
            b[lane] ^= c[lane];
            a[lane] ^= d[lane];
            c[lane] ^= shifted;
            d[lane] = d[lane].rotate_left(45);
        }
    }
}

/// The top 52 random bits, as the middle of one of 2⁵² cells of (0, 1).
#[inline(always)]
fn unit_interval(bits: f64) -> f64 {
    f64::from_bits(bits.to_bits() >> 12 | 1f64.to_bits()) - (1.0 - f64::EPSILON / 2.0)
}

#[inline(always)]
fn uniform(state: &mut [Lanes; 4], out: &mut [f64]) {
    bits(state, out);
    for value in out {
        *value = unit_interval(*value);
    }
}

#[inline(always)]
fn normal(state: &mut [Lanes; 4], variance: f64, out: &mut [f64]) {
    bits(state, out);
    let (first, second) = out.split_at_mut(out.len() / 2);
    for (x, y) in first.iter_mut().zip(second) {
        let radius = (-2.0 * variance * ln(unit_interval(*x))).sqrt();
        let (sin, cos) = sin_cos((unit_interval(*y) - 0.5) * FRAC_PI_2);
        // Two bits that the angle does not use choose its quadrant.
        let quadrant = y.to_bits() >> 10;
        let radius = f64::from_bits(radius.to_bits() | quadrant << 63);
        let (along, across) = if quadrant & 2 == 0 { (cos, sin) } else { (sin, cos) };
        (*x, *y) = (radius * along, radius * across);
    }
}

#[inline(always)]
fn gamma(state: &mut [Lanes; 4], shape: f64, out: &mut [f64]) {
    let centre = if shape < 1.0 { shape + 1.0 } else { shape } - 1.0 / 3.0;
    let spread = (9.0 * centre).sqrt().recip();
    let (mut candidates, mut uniforms) = ([0.0; BLOCK], [0.0; BLOCK]);
    let mut filled = 0;
    while filled < out.len() {
        let count = (out.len() - filled).next_multiple_of(2 * LANES);
        let (candidates, uniforms) = (&mut candidates[..count], &mut uniforms[..count]);
        normal(state, 1.0, candidates);
        uniform(state, uniforms);
        for (candidate, &uniform) in candidates.iter_mut().zip(&*uniforms) {
            let root = candidate.mul_add(spread, 1.0);
            let cube = root * root * root;
            let bound = 0.5 * *candidate * *candidate + centre * (1.0 - cube + ln(cube));
            *candidate = if (root > 0.0) & (ln(uniform) < bound) { centre * cube } else { 0.0 };
        }
        for &candidate in &*candidates {
            let Some(slot) = out.get_mut(filled) else { break };
            *slot = candidate;
            filled += usize::from(candidate > 0.0);
        }
    }
    if shape < 1.0 {
        // Gamma(a) = Gamma(a + 1) · U^(1/a)
        uniform(state, &mut uniforms[..out.len()]);
        for (value, uniform) in out.iter_mut().zip(uniforms) {
            *value *= exp(ln(uniform) * shape.recip());
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand::rngs::{ChaCha8Rng, Xoshiro256PlusPlus};

    use super::*;

    fn seeded(arch: Arch) -> Variates {
        Variates { arch, ..Variates::keyed_from(&mut ChaCha8Rng::seed_from_u64(1)) }
    }

    #[test]
    fn every_lane_is_xoshiro() {
        let mut state = seeded(Arch::Scalar).state;
        let mut references: [_; LANES] = std::array::from_fn(|lane| {
            Xoshiro256PlusPlus::from_seed(bytemuck::cast(state.map(|words| words[lane].to_le())))
        });
        let mut out = [0.0; BLOCK];
        bits(&mut state, &mut out);
        for (at, value) in out.iter().enumerate() {
            assert_eq!(value.to_bits(), references[at % LANES].next_u64());
        }
    }

    #[test]
    fn every_instruction_set_gives_the_same_bits() {
        let draw = |arch| {
            let (mut variates, mut out) = (seeded(arch), [[0.0; 1001]; 4]);
            variates.uniform(&mut out[0]);
            variates.normal(0.5, &mut out[1]);
            variates.gamma(0.3, &mut out[2]);
            variates.gamma(7.5, &mut out[3]);
            out
        };
        assert_eq!(draw(Arch::new()), draw(Arch::Scalar));
        #[cfg(target_arch = "x86_64")]
        if let Some(avx2) = pulp::x86::V3::try_new() {
            assert_eq!(draw(Arch::V3(avx2)), draw(Arch::Scalar));
        }
    }
}
