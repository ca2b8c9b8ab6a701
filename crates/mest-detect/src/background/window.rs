//! The geometry of a local background.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::DetectError;
use crate::error::require;

/// The pixels around a cell that make up its background: a rectangle without a smaller one, the
/// guard, which keeps a target out of its own background. At the scene's borders both slide inwards.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Window {
    /// The full height and width, which are odd.
    pub outer: [usize; 2],
    /// The guard's full height and width, which are odd. `[1, 1]` is the cell alone.
    pub guard: [usize; 2],
}

impl Window {
    /// From the full widths of two squares. In a series, they are lengths along it.
    pub fn square(outer: usize, guard: usize) -> Self {
        Self { outer: [outer; 2], guard: [guard; 2] }
    }

    /// From full lengths down a column: along a series, or along range with one row for each cell.
    pub fn line(outer: usize, guard: usize) -> Self {
        Self { outer: [outer, 1], guard: [guard, 1] }
    }

    /// Without a guard, so that it holds its own cell too.
    pub(crate) fn whole(outer: [usize; 2]) -> Self {
        Self { outer, guard: [0; 2] }
    }

    /// The most rows that it reaches above and below its cell.
    pub fn halo(&self) -> usize {
        self.outer[0] - 1
    }

    pub(crate) fn validate(&self) -> Result<(), DetectError> {
        require_odd("window", self.outer)?;
        require_odd("guard", self.guard)?;
        let [outer, guard] =
            [self.outer, self.guard].map(|[high, wide]| format!("{high} × {wide}"));
        require!(
            self.guard != self.outer && (0..2).all(|axis| self.guard[axis] <= self.outer[axis]),
            "the guard, {guard}, must be smaller than the window, {outer}"
        );
        Ok(())
    }

    /// The most pixels that it holds in a scene of this shape.
    pub(crate) fn most_samples(&self, shape: [usize; 2]) -> usize {
        let area = |widths: [usize; 2]| widths[0].min(shape[0]) * widths[1].min(shape[1]);
        area(self.outer) - area(self.guard)
    }

    /// The share of it that would lie outside the scene, were it centred on `pixel`.
    #[inline]
    pub(crate) fn share_outside(&self, pixel: usize, shape: [usize; 2]) -> f64 {
        let cell = [pixel / shape[1], pixel % shape[1]];
        let inside = |axis: usize| {
            let (width, length) = (self.outer[axis], shape[axis]);
            span(cell[axis], width, length, false).len() as f64 / width.min(length) as f64
        };
        1.0 - inside(0) * inside(1)
    }

    /// Visits the runs of consecutive pixels that make up the background of `pixel`. Unless it
    /// `slides`, the borders clip it.
    #[inline]
    pub(crate) fn for_each_run(
        &self,
        pixel: usize,
        [rows, columns]: [usize; 2],
        slides: bool,
        mut visit: impl FnMut(Range<usize>),
    ) {
        let (row, column) = (pixel / columns, pixel % columns);
        let [high, guard_high] =
            [self.outer, self.guard].map(|size| span(row, size[0], rows, slides));
        let guard_high = if self.guard[0] == 0 { row..row } else { guard_high };
        if columns == 1 {
            visit(high.start..guard_high.start);
            return visit(guard_high.end..high.end);
        }
        let [wide, guard_wide] =
            [self.outer, self.guard].map(|size| span(column, size[1], columns, slides));
        for line in high {
            let start = line * columns;
            if guard_high.contains(&line) {
                visit(start + wide.start..start + guard_wide.start);
                visit(start + guard_wide.end..start + wide.end);
            } else {
                visit(start + wide.start..start + wide.end);
            }
        }
    }
}

/// Checks the `widths` of the rectangle with this `name`.
pub(crate) fn require_odd(name: &str, widths: [usize; 2]) -> Result<(), DetectError> {
    for width in widths {
        require!(
            width % 2 == 1,
            "the {name}'s width counts its centre, so it must be odd, not {width}"
        );
    }
    Ok(())
}

#[inline]
fn span(centre: usize, width: usize, length: usize, slides: bool) -> Range<usize> {
    let (start, end) = (centre.saturating_sub(width / 2), length.min(centre + width / 2 + 1));
    if slides {
        start.min(length.saturating_sub(width))..end.max(width.min(length))
    } else {
        start..end
    }
}
