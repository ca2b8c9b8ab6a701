//! The two halves of a sweep over one block of samples, in tiles that fit the registers.
//!
//! The variables are cut into strips of `R`; the first strip, of `HEAD`, takes the remainder. A
//! block holds each vector of samples as one run of `order` vectors, and its whitened copy holds
//! each strip as one run of [`DEPTH`] arrays.
//!
//! The tiles serve every dimension, since they fuse both halves of a sweep and need no packing of the
//! samples.
#![expect(clippy::needless_range_loop, reason = "constant ranges unroll into registers")]

use super::matrix::Matrix;
use crate::engine::simd::lanes::Lanes;
use crate::engine::simd::layout::{Layout, Precision, Vector};
use crate::memory::prefetch;

/// Vectors of samples in a block.
pub const DEPTH: usize = 32;
/// Vectors of samples that are whitened together.
const TILE: usize = 4;

/// The first variable and the height of each strip.
#[inline(always)]
pub fn strips(order: usize, height: usize) -> impl Iterator<Item = (usize, usize)> {
    let head = (order - 1) % height + 1;
    (0..order.div_ceil(height)).map(move |strip| {
        if strip == 0 { (0, head) } else { (head + (strip - 1) * height, height) }
    })
}

/// Lays out an affine map for [`whiten`]: for each strip, its offsets and then its columns.
#[inline(always)]
pub fn pack<L: Layout, P: Precision<L>, const R: usize>(
    map: &Matrix<L>,
    packed: &mut [[P::Coefficient; R]],
) {
    let order = map.order();
    let mut rest = packed;
    for (first, height) in strips(order, R) {
        let strip;
        (strip, rest) = rest.split_at_mut(1 + first + height);
        for r in 0..height {
            let row = L::entries(map.row(first + r));
            strip[0][r] = P::coefficient(row[order]);
            for (column, &entry) in strip[1..].iter_mut().zip(&row[..=first + r]) {
                column[r] = P::coefficient(entry);
            }
        }
    }
}

/// Applies a packed map to a block, and gives the results' squared norms.
#[inline(always)]
pub fn whiten<L: Layout, P: Precision<L>, const R: usize, const HEAD: usize>(
    order: usize,
    map: &[[P::Coefficient; R]],
    block: &[P::Vector],
    whitened: &mut [[[P::Vector; R]; DEPTH]],
    distances: &mut [P::Vector],
) {
    let (tiles, rest) = distances.as_chunks_mut::<TILE>();
    let tiled = tiles.len() * TILE;
    for (tile, distances) in tiles.iter_mut().enumerate() {
        *distances =
            whiten_samples::<L, P, R, HEAD, TILE>(order, map, block, tile * TILE, whitened);
    }
    for (sample, distance) in rest.iter_mut().enumerate() {
        [*distance] =
            whiten_samples::<L, P, R, HEAD, 1>(order, map, block, tiled + sample, whitened);
    }
}

#[inline(always)]
fn whiten_samples<L: Layout, P: Precision<L>, const R: usize, const HEAD: usize, const S: usize>(
    order: usize,
    map: &[[P::Coefficient; R]],
    block: &[P::Vector],
    first_sample: usize,
    whitened: &mut [[[P::Vector; R]; DEPTH]],
) -> [P::Vector; S] {
    let mut samples = [&block[..0]; S];
    for (s, sample) in samples.iter_mut().enumerate() {
        *sample = &block[(first_sample + s) * order..][..order];
    }
    let mut norms = [P::Vector::zero(); S];
    let (head, mut map) = map.split_at(1 + HEAD);
    whiten_tile::<L, P, R, HEAD, S>(
        head,
        0,
        &samples,
        &mut whitened[0][first_sample..],
        &mut norms,
    );
    for (strip, whitened) in whitened[1..].iter_mut().enumerate() {
        let first = HEAD + strip * R;
        let columns;
        (columns, map) = map.split_at(1 + first + R);
        whiten_tile::<L, P, R, R, S>(
            columns,
            first,
            &samples,
            &mut whitened[first_sample..],
            &mut norms,
        );
    }
    norms
}

#[inline(always)]
fn whiten_tile<L: Layout, P: Precision<L>, const R: usize, const H: usize, const S: usize>(
    strip: &[[P::Coefficient; R]],
    first: usize,
    samples: &[&[P::Vector]; S],
    whitened: &mut [[P::Vector; R]],
    norms: &mut [P::Vector; S],
) {
    let (offsets, columns) = (&strip[0], &strip[1..][..first + H]);
    let mut tile = [[P::Vector::zero(); H]; S];
    for s in 0..S {
        assert!(first + H <= samples[s].len());
        for r in 0..H {
            tile[s][r] = P::spread(offsets[r]);
        }
    }
    for j in 0..first {
        for s in 0..S {
            for r in 0..H {
                tile[s][r] = tile[s][r].add_product(P::spread(columns[j][r]), samples[s][j]);
            }
        }
    }
    let corner = &columns[first..][..H];
    for s in 0..S {
        let sample = &samples[s][first..][..H];
        for j in 0..H {
            for r in 0..H {
                if r >= j {
                    tile[s][r] = tile[s][r].add_product(P::spread(corner[j][r]), sample[j]);
                }
            }
        }
    }
    let whitened = &mut whitened[..S];
    for s in 0..S {
        for r in 0..H {
            whitened[s][r] = tile[s][r];
            norms[s] = norms[s].add_product(tile[s][r], tile[s][r]);
        }
    }
}

/// Adds the weighted products of a whitened block to the upper triangle of `moments`, and its sum
/// under `location_weights` to the extra column. Meanwhile it fetches the `upcoming` samples, some
/// before each tile.
#[inline(always)]
pub fn accumulate<L: Layout, P: Precision<L>, const R: usize, const HEAD: usize>(
    whitened: &[[[P::Vector; R]; DEPTH]],
    weights: &[P::Vector],
    location_weights: Option<&[P::Vector]>,
    weighted: &mut [[P::Vector; R]; DEPTH],
    moments: &mut Matrix<L>,
    upcoming: &[Vector<L>],
) {
    let tiles = whitened.len() * (whitened.len() + 1) / 2;
    let mut upcoming =
        upcoming.chunks(if upcoming.is_empty() { 1 } else { upcoming.len().div_ceil(tiles) });
    let mut fetch = || prefetch(upcoming.next().unwrap_or_default());
    let weighted = &mut weighted[..weights.len()];
    fetch();
    diagonal_tile::<L, P, R, HEAD>(&whitened[0], weights, location_weights, weighted, 0, moments);
    for strip in 1..whitened.len() {
        let first = HEAD + (strip - 1) * R;
        fetch();
        diagonal_tile::<L, P, R, R>(
            &whitened[strip],
            weights,
            location_weights,
            weighted,
            first,
            moments,
        );
        fetch();
        full_tile::<L, P, R, HEAD>(&whitened[0], weighted, (0, first), moments);
        for (above, whitened) in whitened[1..strip].iter().enumerate() {
            fetch();
            full_tile::<L, P, R, R>(whitened, weighted, (HEAD + above * R, first), moments);
        }
    }
}

#[inline(always)]
fn diagonal_tile<L: Layout, P: Precision<L>, const R: usize, const H: usize>(
    strip: &[[P::Vector; R]; DEPTH],
    weights: &[P::Vector],
    location_weights: Option<&[P::Vector]>,
    weighted: &mut [[P::Vector; R]],
    first: usize,
    moments: &mut Matrix<L>,
) {
    let mut tile = [[P::Vector::zero(); H]; H];
    for ((sample, &weight), weighted) in strip.iter().zip(weights).zip(weighted) {
        let sample = *sample;
        for i in 0..H {
            weighted[i] = weight * sample[i];
            for j in 0..H {
                if j >= i {
                    tile[i][j] = tile[i][j].add_product(weighted[i], sample[j]);
                }
            }
        }
    }
    for i in 0..H {
        let row = &mut L::entries_mut(moments.row_mut(first + i))[first..][..H];
        for j in 0..H {
            if j >= i {
                row[j] = row[j] + P::fold(tile[i][j]);
            }
        }
    }

    let Some(location_weights) = location_weights else { return };
    let mut sums = [P::Vector::zero(); H];
    for (sample, &weight) in strip.iter().zip(location_weights) {
        for i in 0..H {
            sums[i] = sums[i].add_product(weight, sample[i]);
        }
    }
    for i in 0..H {
        let at = (first + i, moments.order());
        moments[at] = moments[at] + P::fold(sums[i]);
    }
}

#[inline(always)]
fn full_tile<L: Layout, P: Precision<L>, const R: usize, const H: usize>(
    rows: &[[P::Vector; R]; DEPTH],
    columns: &[[P::Vector; R]],
    (first_row, first_column): (usize, usize),
    moments: &mut Matrix<L>,
) {
    let mut tile = [[P::Vector::zero(); R]; H];
    for (rows, columns) in rows.iter().zip(columns) {
        for i in 0..H {
            for j in 0..R {
                tile[i][j] = tile[i][j].add_product(rows[i], columns[j]);
            }
        }
    }
    for i in 0..H {
        let row = &mut L::entries_mut(moments.row_mut(first_row + i))[first_column..][..R];
        for j in 0..R {
            row[j] = row[j] + P::fold(tile[i][j]);
        }
    }
}
