//! Buffers, and hints about them to the processor and the operating system. None changes a result.
#![allow(unsafe_code)]

use std::cell::RefCell;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, RangeInclusive};

use bytemuck::Pod;

use crate::FitError;

const CACHE_LINE: usize = 64;
/// A thread keeps this many buffers of these lengths for its next fit. The allocator would hand
/// their pages back to the system, and faulting them in again takes longer than the fit.
const SPARE_BUFFERS: usize = 8;
const SPARE_LENGTHS: RangeInclusive<usize> = 1 << 10..=1 << 18;

thread_local! {
    static SPARES: RefCell<Vec<Vec<f64>>> = const { RefCell::new(Vec::new()) };
}

/// Checks that so many `bytes` can be had, before work that would abort the process without them.
///
/// # Errors
/// [`FitError::OutOfMemory`].
#[inline]
pub fn require_memory(bytes: usize) -> Result<(), FitError> {
    /// Asking for less would cost small jobs more than they take.
    const LEAST: usize = 1 << 24;
    // The optimiser would take an unused allocation to succeed.
    let is_granted = || {
        let mut trial = Vec::<u8>::new();
        trial.try_reserve_exact(bytes).is_ok() && !std::hint::black_box(trial.as_ptr()).is_null()
    };
    if bytes < LEAST || is_granted() { Ok(()) } else { Err(FitError::OutOfMemory { bytes }) }
}

/// Starts to load values that will be needed soon.
#[inline]
pub fn prefetch<T>(values: &[T]) {
    #[cfg(target_arch = "x86_64")]
    for line in values.chunks(CACHE_LINE / size_of::<T>()) {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        // SAFETY: every x86-64 processor has SSE, and a prefetch neither reads nor faults.
        unsafe { _mm_prefetch::<_MM_HINT_T1>(line.as_ptr().cast()) }
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = values;
}

/// Gives `values` this length, with unspecified contents.
///
/// A large allocation asks for huge pages: faulting in small ones can take as long as a whole fit.
#[inline]
pub fn set_length(values: &mut Vec<f64>, length: usize) {
    if length <= values.capacity() {
        values.resize(length, 0.0);
        return;
    }
    *values = Vec::new();
    *values = vec![0.0; length];
    #[cfg(target_os = "linux")]
    if size_of_val(&values[..]) >= 4 << 20 {
        const LARGEST_PAGE: usize = 1 << 16;
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(values);
        let skipped = bytes.as_ptr().align_offset(LARGEST_PAGE);
        let pages = &mut bytes[skipped..];
        // SAFETY: the range is ours, and this advice leaves its contents alone. It may be refused.
        unsafe {
            libc::madvise(
                pages.as_mut_ptr().cast(),
                pages.len() & !(LARGEST_PAGE - 1),
                libc::MADV_HUGEPAGE,
            )
        };
    }
}

/// Vectors, aligned to cache lines. Unlike a `Vec` of them, a new one is not written until it is used.
pub struct Buffer<V> {
    values: Vec<f64>,
    start: usize,
    length: usize,
    vectors: PhantomData<V>,
}

impl<V: Pod> Buffer<V> {
    pub fn new() -> Self {
        Self { values: Vec::new(), start: 0, length: 0, vectors: PhantomData }
    }

    /// The contents become unspecified.
    pub fn set_length(&mut self, length: usize) {
        self.length = length * size_of::<V>() / size_of::<f64>();
        if length > 0 {
            let padded = self.length + CACHE_LINE / size_of::<f64>();
            if padded > self.values.capacity()
                && let Some(spare) = take_spare(padded)
            {
                self.values = spare;
            }
            set_length(&mut self.values, padded);
            self.start = self.values.as_ptr().align_offset(CACHE_LINE);
        }
    }
}

fn take_spare(length: usize) -> Option<Vec<f64>> {
    let take = |spares: &mut Vec<Vec<f64>>| {
        let suits = |spare: &Vec<f64>| (length..2 * length).contains(&spare.capacity());
        spares.iter().position(suits).map(|index| spares.remove(index))
    };
    SPARES.try_with(|spares| take(&mut spares.borrow_mut())).ok()?
}

impl<V> Drop for Buffer<V> {
    fn drop(&mut self) {
        if SPARE_LENGTHS.contains(&self.values.capacity()) {
            // A thread that is ending has no spares any more.
            let _ = SPARES.try_with(|spares| {
                let mut spares = spares.borrow_mut();
                spares.truncate(SPARE_BUFFERS - 1);
                spares.insert(0, std::mem::take(&mut self.values));
            });
        }
    }
}

impl<V: Pod> Deref for Buffer<V> {
    type Target = [V];

    #[inline(always)]
    fn deref(&self) -> &[V] {
        if self.length == 0 {
            &[]
        } else {
            bytemuck::cast_slice(&self.values[self.start..][..self.length])
        }
    }
}

impl<V: Pod> DerefMut for Buffer<V> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [V] {
        if self.length == 0 {
            &mut []
        } else {
            bytemuck::cast_slice_mut(&mut self.values[self.start..][..self.length])
        }
    }
}
