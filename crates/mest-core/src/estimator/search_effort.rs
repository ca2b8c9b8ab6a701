//! How hard MCD's exchange search tries. It depends on a problem's shape alone.
//!
//! The constants are the cheapest tried with which no determinant was 1% a dimension above
//! scikit-learn's, on a thousand simulated tables like those of `benches/peers/mcd.py`.

/// Starts that run side by side, on the same rows.
pub const STARTS_IN_ROUND: usize = 8;
/// Past this many real variables the subsets no longer fit the cache, and the search is left out.
pub const LARGEST_ORDER: usize = 128;

/// The rounds are this over K, since fewer samples have more local optima.
const ROUNDS_TIMES_SAMPLES: usize = 170;
const LEAST_ROUNDS: usize = 2;
const MOST_ROUNDS: usize = 8;
/// Few variables have few local optima.
const MOST_ROUNDS_FOR_EACH_VARIABLE: usize = 2;
/// The multiply-adds of one start, beyond which it takes a subsample.
const START_WORK: usize = 400_000;
/// A smaller subsample says too little about the whole.
const LEAST_ROWS_FOR_EACH_VARIABLE: usize = 4;
/// With more samples, one row's pull is too small to stall the concentration steps.
const MOST_REFINED_FOR_EACH_VARIABLE: usize = 100;
/// What a move costs besides its inner products, in multiply-adds: for each row, and once.
const ROW_OVERHEAD: usize = 8;
const MOVE_OVERHEAD: usize = 300;

#[derive(Clone, Copy)]
pub struct SearchEffort {
    pub rounds: usize,
    /// The rows of a round: all of them, or a subsample of its own.
    pub rows: usize,
    /// Whether the best subset is then refined on all rows.
    pub refines: bool,
}

impl SearchEffort {
    /// For `samples` of `dim` variables of so many `parts`.
    pub fn new(dim: usize, parts: usize, samples: usize) -> Self {
        if dim * parts > LARGEST_ORDER {
            return Self { rounds: 0, rows: 0, refines: false };
        }
        // A start makes about one move for each row.
        let affordable = (START_WORK / row_work(dim, parts)).isqrt();
        let rows = samples.min(affordable.max(LEAST_ROWS_FOR_EACH_VARIABLE * dim));
        let rounds = (ROUNDS_TIMES_SAMPLES / samples.max(1)).min(MOST_ROUNDS);
        Self {
            rounds: rounds.min(MOST_ROUNDS_FOR_EACH_VARIABLE * dim * parts).max(LEAST_ROUNDS),
            rows,
            refines: rows < samples && samples <= MOST_REFINED_FOR_EACH_VARIABLE * dim,
        }
    }

    /// About how many floating-point operations the search takes.
    pub fn operations(dim: usize, parts: usize, samples: usize) -> f64 {
        let (Self { rounds, rows, refines }, order) = (Self::new(dim, parts, samples), dim * parts);
        if rounds == 0 {
            return 0.0;
        }
        let one_move =
            |rows| rows * row_work(dim, parts) + (1 + parts) * order * order + MOVE_OVERHEAD;
        let refining = if refines { 4 * dim * one_move(samples) } else { 0 };
        (2 * STARTS_IN_ROUND) as f64 * (rounds * rows * one_move(rows) + refining) as f64
    }
}

fn row_work(dim: usize, parts: usize) -> usize {
    dim * parts * parts + ROW_OVERHEAD
}
