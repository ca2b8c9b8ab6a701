//! When each problem's iteration trusts acceleration, and when it gives it up.
//!
//! The rules are ours. A problem that stalls solves its scale exactly, and takes stretches of plain
//! steps, which cannot cycle.

use crate::engine::simd::flags::Flags;
use crate::engine::simd::lanes::Lanes;

/// An extrapolation that raises the residual by more than this factor is taken back. It is lenient
/// because a long stride down a flat valley raises the residual, yet is the only fast way on.
const SETBACK: f64 = 1e4;
/// Sweeps without progress after which the iteration turns careful.
const PATIENCE: f64 = 12.0;
/// Progress is a residual below this share of the best so far.
const PROGRESS: f64 = 0.9;
const LONGEST_PLAIN_STRETCH: f64 = 128.0;

/// What becomes of each iterate after a sweep. One that neither steps nor retreats stays.
pub struct Moves<E> {
    pub step: Flags<E>,
    /// Returns to the plain step that the last extrapolation went past.
    pub retreat: Flags<E>,
    /// How many earlier iterates a step extrapolates from. With none, it is the plain step.
    pub memory: E,
}

pub struct Safeguard<E> {
    /// Whether the scale equation is solved exactly before each sweep. Plain steps then lower the
    /// estimator's objective every time, so they cannot cycle.
    pub exact_scale: Flags<E>,
    /// The residual of the last iterate that was kept.
    pub previous: E,
    best: E,
    stale_sweeps: E,
    /// Steps since the last plain one, that one included.
    remembered: E,
    plain_steps_left: E,
    next_plain_stretch: E,
}

impl<E: Lanes> Safeguard<E> {
    #[inline(always)]
    pub fn new(exact_scale: bool) -> Self {
        Self {
            exact_scale: Flags::all(exact_scale),
            previous: E::splat(f64::INFINITY),
            best: E::splat(f64::INFINITY),
            stale_sweeps: E::zero(),
            remembered: E::zero(),
            plain_steps_left: E::zero(),
            next_plain_stretch: E::splat(2.0),
        }
    }

    /// Whether the iterate lies past a plain step.
    #[inline(always)]
    pub fn is_extrapolated(&self) -> Flags<E> {
        Flags::less(E::one(), self.remembered)
    }

    /// Makes the `chosen` problems' next step a plain one.
    #[inline(always)]
    pub fn forget(&mut self, chosen: Flags<E>) {
        self.remembered = chosen.pick(E::zero(), self.remembered);
    }

    /// `sound` says whether the plain step from this iterate can be used.
    #[inline(always)]
    pub fn choose(&mut self, moving: Flags<E>, residual: E, sound: Flags<E>) -> Moves<E> {
        self.note_progress(moving, residual);
        let setback = Flags::less(self.previous * E::splat(SETBACK), residual);
        let retreat = moving & self.is_extrapolated() & (!sound | setback);
        let step = moving & sound & !retreat;
        let plain = step & Flags::less(E::zero(), self.plain_steps_left);
        let memory = (plain | retreat).pick(E::zero(), self.remembered);
        self.remembered = memory + step.count();
        self.plain_steps_left = self.plain_steps_left - plain.count();
        self.previous = step.pick(residual, self.previous);
        self.best = plain.pick(residual, self.best);
        Moves { step, retreat, memory }
    }

    /// Extrapolation can circle a point that is nearly a solution. Ever longer stretches of plain
    /// steps get past it.
    #[inline(always)]
    fn note_progress(&mut self, moving: Flags<E>, residual: E) {
        let watched = moving & Flags::less(self.plain_steps_left, E::one());
        let better = watched & Flags::less(residual, self.best * E::splat(PROGRESS));
        self.best = better.pick(residual, self.best);
        self.stale_sweeps = better.pick(E::zero(), self.stale_sweeps + watched.count());
        let stalled = !Flags::less(self.stale_sweeps, E::splat(PATIENCE));
        if stalled.any() {
            let stretch = self.next_plain_stretch;
            self.exact_scale = self.exact_scale | stalled;
            self.stale_sweeps = stalled.pick(E::zero(), self.stale_sweeps);
            self.plain_steps_left = stalled.pick(stretch, self.plain_steps_left);
            self.next_plain_stretch =
                stalled.pick((stretch + stretch).min(E::splat(LONGEST_PLAIN_STRETCH)), stretch);
        }
    }
}
