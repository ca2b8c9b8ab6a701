//! Finds the subspace that the samples span, telling real spread from rounding noise.
//!
//! Each variable is measured in units of its own noise, so that the columns' units play no part.
//! A direction then belongs to the subspace if its singular value is above one.

use bytemuck::cast_slice;
use ces_models::Scalar;
use ces_models::linalg::{AffineMap, compress_rows, right_singular_vectors, transpose};

use super::frame::Frame;
use super::rounding::{least_noise, noise};
use super::spread::Spreads;
use crate::data::samples::RealRows;
use crate::model::ellipsoid::NOISE_OF_ZEROS;
use crate::{FitError, Samples};

/// Consecutive rows, whose values are close enough to each other to show a grid.
const RUN: usize = 1024;

struct Variable {
    /// Zero for a constant.
    spread: f64,
    noise: f64,
}

/// Coordinates in which the samples have full rank and are roughly white.
pub fn spanned_frame<T: Scalar>(
    known_location: Option<&[f64]>,
    stated_rank: Option<usize>,
    samples: &Samples<T>,
) -> Result<Frame<T>, FitError> {
    let (rows, dim, parts) = (&samples.rows, samples.dim(), T::FIELD.parts());
    let found = Spreads::of(rows, known_location, parts);
    let (variables, spreads) = (variables(rows, &found, stated_rank.is_some()), found.of_parts());
    let origin =
        known_location.map_or_else(|| capped_mean(rows, &found.centre, &spreads), <[f64]>::to_vec);

    // Starts from zeros, so that the triangle is square however few the samples are.
    let mut stack = vec![0.0; dim * rows.width];
    let mut total_weight = 0.0;
    rows.for_each_used(|index, row| {
        let factor = cap(row, &origin, &spreads) * rows.weight(index).sqrt();
        total_weight += rows.weight(index);
        let deviations = row.iter().zip(&origin).enumerate();
        stack
            .extend(deviations.map(|(j, (value, centre))| {
                (value - centre) * factor / variables[j / parts].noise
            }));
        if stack.len() >= (4 * dim + 1024) * rows.width {
            stack = cast_slice(&compress_rows::<T>(cast_slice(&stack), dim)).to_vec();
        }
    });
    let (mut singular_values, axes) =
        right_singular_vectors(&compress_rows::<T>(cast_slice(&stack), dim), dim)
            .ok_or(FitError::OutOfRange)?;
    singular_values.iter_mut().for_each(|value| *value /= total_weight.sqrt());
    let spanned = singular_values.iter().take_while(|&&value| value > 1.0).count();
    let rank = stated_rank.unwrap_or(spanned);
    if spanned == 0 {
        return Err(FitError::Constant);
    } else if spanned < rank {
        let requirement = format!("must be at most {spanned}, which is all that the samples span");
        return Err(FitError::invalid("the stated rank", requirement));
    }

    // The samples are rows, so each is a combination of the rows of Vᴴ.
    let (axes, off_axes) = axes.split_at(rank * dim);
    let varying = |index: usize| f64::from(variables[index % dim].spread > 0.0);
    let (noise, size) =
        (|index: usize| variables[index % dim].noise, |index: usize| singular_values[index / dim]);
    let backward: Vec<T> = axes
        .iter()
        .enumerate()
        .map(|(i, &entry)| entry * (varying(i) * size(i) * noise(i)))
        .collect();
    let backward = transpose(&backward, dim);
    let ln_det = if rank == dim {
        (0..dim).map(|j| 2.0 * (singular_values[j].ln() + variables[j].noise.ln())).sum()
    } else {
        compress_rows(&backward, rank)
            .iter()
            .step_by(rank + 1)
            .map(|entry| 2.0 * entry.re().hypot(entry.im()).ln())
            .sum()
    };
    let forward =
        axes.iter().enumerate().map(|(i, entry)| entry.conj() * (varying(i) / size(i) / noise(i)));
    let mut normals: Vec<T> =
        off_axes.iter().enumerate().map(|(i, entry)| entry.conj() / noise(i)).collect();
    // Whatever a stated rank leaves out is noise too.
    for normal in normals.chunks_mut(dim).take(spanned - rank) {
        let size = found.spread_along(normal, cast_slice(&origin)).max(1.0);
        normal.iter_mut().for_each(|entry| *entry *= size.recip());
    }
    Ok(Frame {
        forward: AffineMap { origin: cast_slice(&origin).to_vec(), axes: forward.collect() },
        normals,
        spreads: found.spreads,
        backward,
        ln_det,
    })
}

/// The columns that are not constant, each in units of its spread.
pub fn varying_frame<T: Scalar>(
    known_location: Option<&[f64]>,
    samples: &Samples<T>,
) -> Result<Frame<T>, FitError> {
    let (found, dim) =
        (Spreads::of(&samples.rows, known_location, T::FIELD.parts()), samples.dim());
    let variables = variables(&samples.rows, &found, true);
    let (varying, constant): (Vec<_>, Vec<_>) = (0..dim).partition(|&j| variables[j].spread > 0.0);
    if varying.is_empty() {
        return Err(FitError::Constant);
    }
    let axes = |columns: &[usize], length: &dyn Fn(&Variable) -> f64| {
        let mut axes = vec![T::default(); columns.len() * dim];
        for (axis, &j) in axes.chunks_mut(dim).zip(columns) {
            axis[j] = T::from(length(&variables[j]));
        }
        axes
    };
    let forward = axes(&varying, &|variable| variable.spread.recip());
    Ok(Frame {
        forward: AffineMap { origin: cast_slice(&found.centre).to_vec(), axes: forward },
        backward: transpose(&axes(&varying, &|variable| variable.spread), dim),
        normals: axes(&constant, &|variable| variable.noise.recip()),
        ln_det: varying.iter().map(|&j| 2.0 * variables[j].spread.ln()).sum(),
        spreads: found.spreads,
    })
}

/// A stated rank needs no judgement of the rounding, and treats all columns alike.
fn variables(rows: &RealRows, found: &Spreads, is_rank_stated: bool) -> Vec<Variable> {
    let parts = rows.width / found.spreads.len();
    let (mut runs, mut buffer) = (vec![Vec::new(); found.spreads.len()], Vec::new());
    for index in (0..rows.count).filter(|&index| rows.weight(index) > 0.0).take(RUN) {
        let row = rows.read(index..index + 1, &mut buffer);
        runs.iter_mut().zip(row.iter().step_by(parts)).for_each(|(run, &value)| run.push(value));
    }
    let columns = found.subsample.chunks(parts).zip(found.centre.chunks(parts));
    let variables =
        columns.zip(runs).zip(&found.spreads).map(|(((columns, centre), run), &spread)| {
            let offset: f64 = centre.iter().map(|part| part.abs()).sum();
            let noise = if is_rank_stated && spread > 0.0 {
                least_noise(spread)
            } else {
                noise(columns, run, spread, offset)
            };
            Variable { spread, noise: if noise > 0.0 { noise } else { NOISE_OF_ZEROS } }
        });
    variables.collect()
}

/// The factor that brings a far sample in to the size of a typical one.
fn cap(row: &[f64], centre: &[f64], spreads: &[f64]) -> f64 {
    const TYPICAL: f64 = 4.0;
    let deviations = row
        .iter()
        .zip(centre)
        .zip(spreads)
        .map(|((value, centre), spread)| (value - centre).abs() / spread);
    TYPICAL / deviations.fold(TYPICAL, f64::max)
}

/// A mean that outliers cannot drag, and that lies in the samples' subspace, as medians do not.
fn capped_mean(rows: &RealRows, medians: &[f64], spreads: &[f64]) -> Vec<f64> {
    let (mut sums, mut total) = (vec![0.0; rows.width], 0.0);
    rows.for_each_used(|index, row| {
        let weight = rows.weight(index) * cap(row, medians, spreads).powi(2);
        total += weight;
        sums.iter_mut()
            .zip(row.iter().zip(medians))
            .for_each(|(sum, (value, median))| *sum += weight * (value - median));
    });
    sums.iter().zip(medians).map(|(sum, median)| median + sum / total).collect()
}
