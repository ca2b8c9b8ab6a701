//! One problem's course through an iteration: when to trust acceleration, and when to give it up.

/// An extrapolation that raises the residual by more than this factor is taken back. It is lenient
/// because a long stride down a flat valley raises the residual, yet is the only fast way on.
const SETBACK: f64 = 1e4;
/// Sweeps without progress after which the iteration turns careful.
const PATIENCE: usize = 12;
/// Progress is a residual below this share of the best so far.
const PROGRESS: f64 = 0.9;

/// What becomes of the iterate after a sweep.
#[derive(Clone, Copy, PartialEq)]
pub enum Move {
    Stay,
    /// Extrapolates past the plain step.
    Advance,
    /// Takes the plain step, and forgets the earlier ones.
    Restart,
    /// Returns to the plain step that the last extrapolation went past.
    Retreat,
}

#[derive(Clone, Copy)]
pub struct Course {
    pub moving: bool,
    /// Whether the scale equation is solved exactly before each sweep. Plain steps then lower the
    /// estimator's objective every time, so they cannot cycle.
    pub exact_scale: bool,
    pub sweeps: usize,
    /// The residual of the last iterate that was kept.
    pub previous: f64,
    best: f64,
    stale_sweeps: usize,
    /// Consecutive plain steps and extrapolations that Anderson's memory holds.
    remembered: usize,
    plain_steps_left: usize,
    next_plain_stretch: usize,
}

impl Course {
    pub fn new(exact_scale: bool) -> Self {
        Self {
            moving: false,
            exact_scale,
            sweeps: 0,
            previous: f64::INFINITY,
            best: f64::INFINITY,
            stale_sweeps: 0,
            remembered: 0,
            plain_steps_left: 0,
            next_plain_stretch: 2,
        }
    }

    /// Whether the iterate lies past a plain step.
    pub fn is_extrapolated(&self) -> bool {
        self.remembered > 1
    }

    /// `sound` says whether the plain step from this iterate can be used.
    #[inline(always)]
    pub fn choose(&mut self, residual: f64, sound: bool) -> Move {
        if self.plain_steps_left == 0 {
            self.note_progress(residual);
        }
        if self.is_extrapolated() && (!sound || residual > SETBACK * self.previous) {
            self.remembered = 0;
            return Move::Retreat;
        }
        if !sound {
            return Move::Stay;
        }
        self.previous = residual;
        if self.plain_steps_left > 0 {
            self.plain_steps_left -= 1;
            (self.remembered, self.best) = (1, residual);
            return Move::Restart;
        }
        self.remembered += 1;
        Move::Advance
    }

    /// Extrapolation can circle a point that is nearly a solution. Ever longer stretches of plain
    /// steps get past it.
    #[inline(always)]
    fn note_progress(&mut self, residual: f64) {
        if residual < PROGRESS * self.best {
            (self.best, self.stale_sweeps) = (residual, 0);
            return;
        }
        self.stale_sweeps += 1;
        if self.stale_sweeps == PATIENCE {
            self.exact_scale = true;
            (self.stale_sweeps, self.plain_steps_left) = (0, self.next_plain_stretch);
            self.next_plain_stretch = (2 * self.next_plain_stretch).min(128);
        }
    }
}
