//! The key of a score's null law.

/// The bits below a stratum's class.
const SIZE_BITS: u32 = 24;

/// The stratum of a score whose background has so many `samples`, which is that number for class 0.
///
/// Scores of one `class` are alike in some way that no model knows of, as those on an image's border
/// are. A learnt law gives each class a scale of its own.
pub fn stratum(samples: usize, class: u8) -> u32 {
    samples.min((1 << SIZE_BITS) - 1) as u32 | u32::from(class) << SIZE_BITS
}

#[inline]
pub(crate) fn size_of(stratum: u32) -> u32 {
    stratum & ((1 << SIZE_BITS) - 1)
}

#[inline]
pub(crate) fn class_of(stratum: u32) -> usize {
    (stratum >> SIZE_BITS) as usize
}
