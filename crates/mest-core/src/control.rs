//! How a computation runs. Nothing here changes a result by more than its tolerance.

use std::fmt;
use std::ops::ControlFlow;

/// Threads, progress and cancellation.
#[derive(Clone, Copy)]
pub struct Control<'a> {
    /// Whether large jobs use rayon's current thread pool. The thread count changes no bit.
    pub parallel: bool,
    /// Called with the number of problems finished since the last call, and with zero between the
    /// sweeps of a fit. Breaking cancels the computation.
    pub progress: Option<&'a (dyn Fn(usize) -> ControlFlow<()> + Sync)>,
    /// The vector instructions to use.
    pub instruction_set: InstructionSet,
}

impl Default for Control<'_> {
    /// In parallel, with the widest instructions that the processor has.
    fn default() -> Self {
        Self { parallel: true, progress: None, instruction_set: InstructionSet::widest() }
    }
}

impl Control<'_> {
    /// On the calling thread alone.
    pub fn sequential() -> Self {
        Self { parallel: false, ..Self::default() }
    }

    /// Tells the callback, if there is one, that `finished` more problems are done.
    pub fn report(&self, finished: usize) -> ControlFlow<()> {
        self.progress.map_or(ControlFlow::Continue(()), |progress| progress(finished))
    }
}

/// A family of vector instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum InstructionSet {
    /// AVX-512, on x86-64.
    Avx512,
    /// AVX2 with FMA, on x86-64.
    Avx2,
    /// NEON, on 64-bit Arm.
    Neon,
    /// Whatever the compiler's baseline offers.
    Portable,
}

impl InstructionSet {
    /// Those that this processor has, the widest first.
    pub fn available() -> impl Iterator<Item = Self> {
        [Self::Avx512, Self::Avx2, Self::Neon, Self::Portable].into_iter().filter(|set| match set {
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 => pulp::x86::V4::is_available(),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => pulp::x86::V3::is_available(),
            #[cfg(target_arch = "aarch64")]
            Self::Neon => pulp::aarch64::Neon::is_available(),
            other => *other == Self::Portable,
        })
    }

    /// The widest that this processor has.
    pub fn widest() -> Self {
        Self::available().next().unwrap_or(Self::Portable)
    }
}

impl fmt::Display for InstructionSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Avx512 => "AVX-512",
            Self::Avx2 => "AVX2",
            Self::Neon => "NEON",
            Self::Portable => "portable",
        })
    }
}
