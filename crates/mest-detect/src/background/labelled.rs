//! A background for each label of a scene.

use std::collections::BTreeMap;

use ces_models::Scalar;
use mest_core::{Control, Notice};

use super::preparation::{LabelBackground, without_counts};
use crate::error::require;
use crate::scene::strip::Piece;
use crate::{DetectError, Preparation, Scene, Status};

/// All labels together keep about 128 MB of their pixels, but each at least twenty for each variable.
const MOST_VALUES: usize = 1 << 24;
/// More labels than this are a map of values, given by mistake.
const MOST_LABELS: usize = 1 << 16;

/// Numbers a map's distinct values from 0, in ascending order, and gives those too. NaN is the last.
///
/// # Errors
/// If there are more than 65,536.
pub fn number_labels(map: &[f64]) -> Result<(Vec<u32>, Vec<f64>), DetectError> {
    let plain = |value: f64| if value.is_nan() { f64::NAN } else { value + 0.0 };
    let mut distinct = Vec::from_iter(map.chunk_by(f64::eq).map(|run| plain(run[0])));
    distinct.sort_unstable_by(f64::total_cmp);
    distinct.dedup_by_key(|value| value.to_bits());
    require!(
        distinct.len() <= MOST_LABELS,
        "the map has {} labels, and the limit is {MOST_LABELS}",
        distinct.len()
    );
    let number =
        |&value: &f64| distinct.partition_point(|own| own.total_cmp(&plain(value)).is_lt()) as u32;
    Ok((map.iter().map(number).collect(), distinct))
}

impl<T: Scalar> Preparation<T> {
    /// Fits a background for each of the [labels](Scene::with_labels) of the `scene` that was prepared.
    /// One with few pixels borrows the pooled scatter, and the notice gives such labels by `name`. A
    /// pixel that is alone in its label has the whole scene's background.
    ///
    /// # Errors
    /// If the scene has no labels or the detector has windows, or the pooled scatter cannot be fitted.
    pub fn by_labels(
        mut self,
        scene: &Scene<T>,
        name: impl Fn(u32) -> String,
        control: &Control,
    ) -> Result<(Self, Option<Notice>), DetectError> {
        self.check_scene(scene)?;
        require!(self.detector.window.is_none(), "a background is a window or a label, not both");
        require!(self.combination.is_none(), "a combined background takes no labels");
        let labels = scene.labels.unwrap_or_default();
        require!(!labels.is_empty(), "the scene has no labels");
        // Each label's pixels in all, those with data so far, and those that are kept.
        let mut members: BTreeMap<u32, (usize, usize, Vec<usize>)> = BTreeMap::new();
        labels.iter().for_each(|&label| members.entry(label).or_default().0 += 1);
        let (dim, mut values) = (self.coordinates(), Vec::new());
        let most = (MOST_VALUES / (dim * T::FIELD.parts() * members.len())).max(20 * dim);
        for first in (0..labels.len()).step_by(scene.block_len()) {
            let pixels = first..labels.len().min(first + scene.block_len());
            let piece = Piece::read(scene, pixels.clone(), &self);
            let with_data =
                labels[pixels].iter().zip(&piece.status).filter(|own| *own.1 == Status::Scored);
            for ((label, _), pixel) in with_data.zip(piece.values.chunks_exact(dim)) {
                let (count, seen, kept) = members.entry(*label).or_default();
                // An odd step keeps to no columns of an image whose width is a power of two.
                if seen.is_multiple_of(count.div_ceil(most) | 1) {
                    kept.push(values.len() / dim);
                    values.extend_from_slice(pixel);
                }
                *seen += 1;
            }
        }
        self.scores_training = members.values().all(|own| own.1 == own.2.len());
        let (labels, members): (Vec<u32>, Vec<_>) =
            members.into_iter().map(|(label, own)| (label, own.2)).unzip();
        let samples = self.samples_of(&values)?;
        let fits = without_counts(control, |control| {
            self.detector.estimator.fit_by_label(&samples, &members, control)
        })?;
        let (fits, rank) = (
            labels.into_iter().zip(fits).filter_map(|(label, fit)| Some((label, fit?))),
            self.dim(),
        );
        let mut pooled = Vec::new();
        // A target's signatures are whitened in all of the scene's dimensions.
        let has_target = self.detector.target.is_some();
        for (label, own) in fits.filter(|own| !has_target || own.1.fit.ellipsoid.rank() == rank) {
            pooled.extend(own.is_pooled.then(|| name(label)));
            self.labelled.push(LabelBackground {
                label,
                ellipsoid: own.fit.ellipsoid,
                samples: own.fit.samples,
            });
        }
        Ok((self, (!pooled.is_empty()).then_some(Notice::Pooled(pooled))))
    }
}
