//! Anomalies against the whole scene and a few windows at once, which is what a scan with no options seeks.
//!
//! A pixel's score is the geometric mean of its squared distances: from the whole scene in all bands,
//! and from each [`local`] background in a few components. A [`crowd`] of anomalies is first kept out
//! of the fits. The method is ours.

mod crowd;
mod local;

use std::ops::Range;

use ces_models::Scalar;
use ces_models::linalg::{AffineMap, multiply};
use mest_core::{Control, Ellipsoid, FitError, Floored, Notice, Samples, Standardised};
use mest_mahalanobis::{Groups, NullLaw, Policy, Reference, stratum};
use serde::{Deserialize, Serialize};

use self::crowd::Crowd;
use self::local::COMPONENTS;
use crate::results::maps::Entry;
use crate::scene::rounding::{largest_step, rounding_steps};
use crate::scene::strip::Strip;
use crate::{DetectError, Layers, Scores, Status, Window};

/// For targets of up to 3, 7 and 15 pixels across, each with a ring of 3 to 5 pixels around it.
const WINDOWS: [Window; 3] = [
    Window { outer: [9; 2], guard: [3; 2] },
    Window { outer: [15; 2], guard: [7; 2] },
    Window { outer: [25; 2], guard: [15; 2] },
];
/// The share of the false alarms that goes to the whole scene's distance alone. An anomaly that
/// the components miss would otherwise count with only the fourth root of that.
const WHOLE_SHARE: f64 = 0.1;
/// The noise of the local fits is about that of one fit with so many degrees of freedom.
const LOCAL_FREEDOM: f64 = 150.0;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "T: Scalar")]
pub struct Combination<T> {
    /// Onto the leading components, in which the background is white. A series has no windows.
    components: Option<AffineMap<T>>,
    /// The largest squared distance of one rounding step, from the whole scene and in the components.
    /// It is added to every distance, so that no step multiplies a score by as much as e.
    steps: [f64; 2],
    crowd: Option<Crowd>,
}

impl<T: Scalar> Combination<T> {
    /// The components in which a crowd is sought.
    pub const SEARCHED_COMPONENTS: usize = 10;

    /// For `pixels` of a scene of this `shape`, with these leading `components`. It comes with the
    /// whole scene's fit, and the number of pixels in that.
    pub fn new(
        pixels: &Samples<T>,
        mut components: AffineMap<T>,
        shape: [usize; 2],
        policy: &Policy,
        control: &Control,
    ) -> Result<(Self, Ellipsoid<T>, usize), DetectError> {
        let (all, bands) = (Vec::from_iter(0..pixels.len()), pixels.dim());
        let coordinates = components.of_points(pixels.gather(&all));
        let steps = rounding_steps(pixels);
        let mut is_fitted = vec![true; pixels.len()];
        pixels.spikes().iter().flat_map(|rows| &rows[1..]).for_each(|&row| is_fitted[row] = false);
        let crowd = Crowd::find(
            &Samples::new(&coordinates, components.dim())?,
            (&components, &steps),
            policy,
            &mut is_fitted,
            control,
        )?;
        let rows = Vec::from_iter(all.into_iter().filter(|&row| is_fitted[row]));
        let whole = Floored::restored(&Standardised::new(pixels, &rows))?;
        let whole_step = largest_step(whole.whitener_entries(), &steps);
        if shape.iter().any(|&length| length < WINDOWS[0].outer[0]) {
            let alone = Self { components: None, steps: [whole_step, 0.0], crowd };
            return Ok((alone, whole, rows.len()));
        }

        let (searched, count) = (components.dim(), components.dim().min(COMPONENTS));
        let leading = coordinates.chunks_exact(searched).flat_map(|pixel| &pixel[..count]);
        let leading = Vec::from_iter(leading.copied());
        let white = Floored::restored(&Standardised::new(&Samples::new(&leading, count)?, &rows))?;
        let AffineMap { origin, axes } = &mut components;
        axes.truncate(count * bands);
        // The axes are orthonormal, so their conjugates carry the components' centre back.
        for (axis, &centre) in axes.chunks_exact(bands).zip(white.location()) {
            origin.iter_mut().zip(axis).for_each(|(value, &entry)| *value += entry.conj() * centre);
        }
        let mut whitened = vec![T::default(); white.rank() * bands];
        multiply(&mut whitened, white.whitener_entries(), axes, count);
        *axes = whitened;
        let steps = [whole_step, largest_step(axes, &steps)];
        Ok((Self { components: Some(components), steps, crowd }, whole, rows.len()))
    }

    pub fn windows(&self) -> &[Window] {
        if self.components.is_some() { &WINDOWS } else { &[] }
    }

    pub fn components(&self) -> usize {
        self.components.as_ref().map_or(0, AffineMap::dim)
    }

    pub fn halo(&self) -> usize {
        self.windows().last().map_or(0, |widest| widest.outer[0] / 2)
    }

    pub fn suits(&self, bands: usize) -> bool {
        self.components.as_ref().is_none_or(|own| own.suits(bands) && own.dim() <= COMPONENTS)
    }

    pub fn notice(&self) -> Option<Notice> {
        self.crowd.filter(|crowd| !crowd.is_left_out).map(|crowd| Notice::Crowd(crowd.share))
    }

    /// For each of the `pixels`, its squared distance from the `whole` scene and then its components.
    pub fn summaries(&self, whole: &Ellipsoid<T>, pixels: Vec<T>) -> Vec<T> {
        let distances =
            Samples::new(&pixels, whole.dim()).and_then(|own| whole.squared_distances(&own));
        let distances = distances.expect("these are whole pixels").into_iter().map(T::from);
        let Some(components) = &self.components else { return distances.collect() };
        let mut summaries = Vec::with_capacity(distances.len() * (1 + components.dim()));
        for (distance, own) in
            distances.zip(components.of_points(pixels).chunks_exact(components.dim()))
        {
            summaries.push(distance);
            summaries.extend_from_slice(own);
        }
        summaries
    }

    /// Scores `rows`, which are counted within the strip of [summaries](Self::summaries).
    pub fn score(
        &self,
        strip: &Strip<T>,
        rows: Range<usize>,
        samples: usize,
        layers: Layers,
        control: &Control,
    ) -> Result<Scores, FitError> {
        let pixels = rows.start * strip.shape[1]..rows.end * strip.shape[1];
        let mut scores = Scores::blank(&strip.status[pixels.clone()], layers);
        let offset = if layers.has_whole { self.steps[0] } else { 0.0 };
        let mut set = |pixel: usize, local: f64, class: u8| {
            let whole = strip.values(pixel..pixel + 1)[0].re() + offset;
            let score =
                if layers.has_whole { whole.sqrt().sqrt() * local.sqrt().sqrt() } else { whole };
            // Zero times infinity is a pixel that overflowed.
            let score = if score.is_nan() { f64::INFINITY } else { score };
            scores.set(
                pixel - pixels.start,
                &[Entry { score, samples, class, whole, ..Entry::default() }],
            );
        };
        if layers.has_whole {
            let found = local::distances(strip, rows, (&WINDOWS, self.steps[1]), control)?;
            found.iter().flatten().for_each(|own| set(own.pixel, own.product, own.class));
        } else {
            let with_data = pixels.clone().filter(|&pixel| strip.status[pixel] == Status::Scored);
            with_data.for_each(|pixel| set(pixel, 1.0, 0));
        }
        control.report(pixels.len()).continue_value().ok_or(FitError::Cancelled)?;
        Ok(scores)
    }

    /// That of the scores, in a scene of `dim` variables.
    pub fn reference(&self, dim: usize, policy: &Policy) -> Reference {
        let whole = self.reference_of_whole(dim, policy);
        let (count, dim) = (self.components() as f64, dim.max(self.components()) as f64);
        if count == 0.0 {
            return whole;
        }
        // The local distances move together, and the whole one with its share in the components.
        let shape = count / T::FIELD.r() / (0.75 + 0.25 * count / dim).powi(2);
        let (freedom, typical) = (LOCAL_FREEDOM / T::FIELD.r(), (dim * count.powi(3)).powf(0.25));
        Reference {
            law: NullLaw::scaled_beta_prime(shape, freedom, typical * freedom / shape),
            step: self.steps[1],
            ..whole
        }
    }

    fn reference_of_whole(&self, dim: usize, policy: &Policy) -> Reference {
        let parts_at_dips = self.components.is_none()
            || policy.groups == Groups::Flag
            || self.crowd.is_some_and(|crowd| crowd.is_left_out);
        Reference {
            law: NullLaw::chi_squared(T::FIELD, dim),
            dim,
            parts_at_dips,
            step: self.steps[0],
        }
    }

    /// Raises each score to the one that is as rare as the pixel's `whole` distance, if that is rarer
    /// by [`WHOLE_SHARE`].
    pub fn raise(
        &self,
        score: &mut [f64],
        strata: &[u32],
        whole: &[f64],
        dim: usize,
        policy: &Policy,
    ) -> Result<(), DetectError> {
        let (scored, any) = (score.iter().copied().zip(strata.iter().copied()), stratum(1, 0));
        let of_scores = policy.learn(&self.reference(dim, policy), scored)?;
        let of_whole = policy
            .learn(&self.reference_of_whole(dim, policy), whole.iter().map(|&own| (own, any)))?;
        let least = of_whole.threshold(0.1 * WHOLE_SHARE);
        for ((score, &own), &whole) in
            score.iter_mut().zip(strata).zip(whole).filter(|own| *own.1 > least)
        {
            let p = (of_whole.p_value(whole, any) / WHOLE_SHARE).max(f64::MIN_POSITIVE);
            *score = score.max(of_scores.threshold_in(p, own));
        }
        Ok(())
    }
}
