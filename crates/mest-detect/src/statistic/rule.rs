//! From a whitened cell and whitened signatures to scores.

use ces_models::linalg::{apply, conjugate, inner_product};
use ces_models::{Field, Scalar, squared_norm};

use crate::Statistic;

/// Two signatures are told apart if their squared cosine is less: the usual 3 dB.
const RESOLVED: f64 = 0.5;
/// The matches that one matrix product gives, which the cache holds.
const BLOCK_MATCHES: usize = 1 << 14;

/// The fields are a [`Target`](crate::Target)'s.
#[derive(Clone, Copy)]
pub struct Rule {
    pub statistic: Statistic,
    pub is_one_sided: bool,
    pub variants: usize,
    pub scores_each: bool,
    pub kelly_samples: f64,
}

#[derive(Clone, Copy)]
pub struct Match {
    /// Among all variants.
    pub signature: usize,
    pub score: f64,
    /// The multiple of the unit vector, or its modulus if that is complex.
    pub amplitude: f64,
}

/// A cell without its part along one signature.
struct Residue<T> {
    /// Each signature's inner product with that one.
    overlaps: Vec<T>,
    part: T,
}

impl Rule {
    /// Visits each of the `cells`' best match, or its match with each signature. The signatures are
    /// `units` of `dim` values.
    #[inline]
    pub fn score<T: Scalar>(
        &self,
        units: &[T],
        cells: &[T],
        dim: usize,
        mut visit: impl FnMut(Match),
    ) {
        if cells.len() == dim && !self.scores_each {
            let matches = units.chunks_exact(dim).map(|unit| (inner_product(unit, cells), 1.0));
            return visit(self.best(matches.enumerate(), squared_norm(cells)));
        }
        let (filters, count) = (conjugate(units), units.len() / dim);
        for block in cells.chunks(dim * (BLOCK_MATCHES / count).max(1)) {
            let all = apply(&filters, block, dim);
            for (cell, matches) in block.chunks_exact(dim).zip(all.chunks_exact(count)) {
                if self.scores_each {
                    self.each(units, matches, squared_norm(cell), &mut visit);
                } else {
                    visit(self.best(
                        matches.iter().map(|&own| (own, 1.0)).enumerate(),
                        squared_norm(cell),
                    ));
                }
            }
        }
    }

    /// Each of the `matches` is a signature's index, its inner product with the cell and its squared
    /// length. `distance` is the cell's.
    #[inline]
    fn best<T: Scalar>(
        &self,
        matches: impl Iterator<Item = (usize, (T, f64))>,
        distance: f64,
    ) -> Match {
        let strength = |(index, (product, square)): (usize, (T, f64))| {
            let signed = if self.is_one_sided {
                product.re() * product.re().abs()
            } else {
                product.norm_sqr()
            };
            (signed / square, index, product, square)
        };
        let strongest =
            matches.map(strength).reduce(|best, next| if next.0 > best.0 { next } else { best });
        let (signed, signature, product, square) = strongest.unwrap_or_default();
        let size = if T::FIELD == Field::Real { product.re() } else { product.norm_sqr().sqrt() };
        let score = self.statistic.of(signed.abs(), distance, self.kelly_samples).copysign(signed);
        Match { signature, score, amplitude: size / square }
    }

    /// Finds the strongest match, and the strongest in what that leaves. Each signature is scored
    /// without the first of those that it can be told from.
    fn each<T: Scalar>(
        &self,
        units: &[T],
        matches: &[T],
        distance: f64,
        visit: &mut impl FnMut(Match),
    ) {
        let (all, dim) = (|| 0..matches.len(), units.len() / matches.len());
        let plain = |index: usize| (index, (matches[index], 1.0));
        let without = |found: Match| {
            let (other, part) = (&units[found.signature * dim..][..dim], matches[found.signature]);
            Residue {
                overlaps: units.chunks_exact(dim).map(|unit| inner_product(unit, other)).collect(),
                part,
            }
        };
        let is_resolved =
            |residue: &Residue<T>, index: usize| residue.overlaps[index].norm_sqr() < RESOLVED;
        let left = |residue: &Residue<T>, index: usize| {
            let overlap = residue.overlaps[index];
            (index, (matches[index] - overlap * residue.part, 1.0 - overlap.norm_sqr()))
        };
        // An angle needs two dimensions besides the one that is taken out.
        let first = (dim > 2).then(|| without(self.best(all().map(plain), distance)));
        let second = first.as_ref().and_then(|first| {
            let mut others = all().filter(|&index| is_resolved(first, index)).peekable();
            others.peek()?;
            Some(without(self.best(others.map(|index| left(first, index)), distance)))
        });
        for start in all().step_by(self.variants) {
            let own = start..start + self.variants;
            let mut residues = [&first, &second].into_iter().flatten();
            visit(
                match residues.find(|residue| own.clone().all(|index| is_resolved(residue, index)))
                {
                    Some(residue) => {
                        let rest =
                            (distance - residue.part.norm_sqr()).max(f64::EPSILON * distance);
                        self.best(own.map(|index| left(residue, index)), rest)
                    }
                    None => self.best(own.map(plain), distance),
                },
            );
        }
    }
}
