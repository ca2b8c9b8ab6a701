//! The geometry of a local background.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::DetectError;
use crate::error::require;

/// The pixels around a cell that make up its background: a rectangle without a smaller one, the
/// guard, which keeps a target out of its own background. The scene's borders clip both.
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

    /// How many rows it reaches above and below its cell.
    pub fn halo(&self) -> usize {
        self.outer[0] / 2
    }

    pub(crate) fn validate(&self) -> Result<(), DetectError> {
        for (name, widths) in [("window", self.outer), ("guard", self.guard)] {
            for width in widths {
                require!(
                    width % 2 == 1,
                    "the {name}'s width counts its centre, so it must be odd, not {width}"
                );
            }
        }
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
        // Along an axis the count is piecewise linear in the position, with its corners here.
        let positions = |axis: usize| {
            let last = shape[axis] - 1;
            [
                0,
                self.guard[axis] / 2,
                self.outer[axis] / 2,
                last.saturating_sub(self.outer[axis] / 2),
            ]
            .map(|position| position.min(last))
        };
        let area = |widths: [usize; 2], cell: [usize; 2]| -> usize {
            (0..2).map(|axis| span(cell[axis], widths[axis], shape[axis]).len()).product()
        };
        let cells =
            positions(0).into_iter().flat_map(|row| positions(1).map(|column| [row, column]));
        cells.map(|cell| area(self.outer, cell) - area(self.guard, cell)).max().unwrap_or(0)
    }

    /// Visits the runs of consecutive pixels that make up the background of `pixel`.
    #[inline]
    pub(crate) fn for_each_run(
        &self,
        pixel: usize,
        [rows, columns]: [usize; 2],
        mut visit: impl FnMut(Range<usize>),
    ) {
        let (row, column) = (pixel / columns, pixel % columns);
        let [high, guard_high] = [self.outer, self.guard].map(|size| span(row, size[0], rows));
        if columns == 1 {
            visit(high.start..guard_high.start);
            return visit(guard_high.end..high.end);
        }
        let [wide, guard_wide] =
            [self.outer, self.guard].map(|size| span(column, size[1], columns));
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

#[inline]
fn span(centre: usize, width: usize, length: usize) -> Range<usize> {
    centre.saturating_sub(width / 2)..length.min(centre + width / 2 + 1)
}
