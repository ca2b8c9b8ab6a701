//! What users should know about a result, worded once for every front end.

/// How many runs of rows, or names of columns, a sentence shows.
const SHOWN: usize = 8;

/// Something that was done to the data, or found in it. Rows and columns count from 0.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Notice {
    /// Rows that took no part in a fit, or have no score.
    LeftOut {
        /// Why.
        reason: Omission,
        /// How many there are.
        count: usize,
        /// Which, in ascending order, unless that is not kept.
        rows: Vec<usize>,
    },
    /// The data spans fewer dimensions than it has columns.
    Subspace {
        /// The dimensions.
        rank: usize,
        /// The columns.
        dim: usize,
        /// Those that never vary.
        constant: Vec<usize>,
    },
    /// Conformal p-values cannot be as small as the correction asks.
    CannotFlag,
}

/// Why rows were left out.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Omission {
    /// The user's mask says so.
    Masked,
    /// They hold a missing value.
    Missing,
    /// Their weight is missing.
    Unweighted,
    /// They repeat one row.
    Fill,
    /// They are exactly at the known location, where Tyler's estimator finds no direction.
    AtLocation,
    /// Their window could not be fitted. It holds why the first could not.
    Unfitted(String),
}

/// What a front end's users call the rows and the columns.
#[derive(Clone, Copy, Debug)]
pub struct Names<'a> {
    /// Such as `row` or `pixel`.
    pub noun: &'a str,
    /// The number of the first row, and of the first column without a name.
    pub first: usize,
    /// The columns' names, if they have any.
    pub columns: &'a [String],
}

impl Notice {
    /// [`Self::LeftOut`], unless there are no `rows`.
    pub fn left_out(reason: Omission, rows: &[usize]) -> Option<Self> {
        (!rows.is_empty()).then(|| Self::LeftOut { reason, count: rows.len(), rows: rows.to_vec() })
    }

    /// The same where only their number is known.
    pub fn left_out_count(reason: Omission, count: usize) -> Option<Self> {
        (count > 0).then_some(Self::LeftOut { reason, count, rows: Vec::new() })
    }

    /// A sentence without its capital and full stop.
    pub fn describe(&self, names: &Names) -> String {
        match self {
            Self::LeftOut { reason, count, rows } => {
                let why = match reason {
                    Omission::Masked => "that the mask sets to 0",
                    Omission::Missing => "with a missing value",
                    Omission::Unweighted => "without a weight",
                    Omission::Fill => "taken for a fill value (all the same, and far or frequent)",
                    Omission::AtLocation => "exactly at the location, with no direction",
                    Omission::Unfitted(cause) => {
                        &format!("whose window could not be fitted; of the first, {cause}")
                    }
                };
                let colon = if rows.is_empty() { "" } else { ": " };
                format!("left out {} {why}{colon}{}", names.count(*count), names.rows(rows, SHOWN))
            }
            Self::Subspace { rank, dim, constant } => {
                let columns = names.columns(constant);
                let cause = match constant.len() {
                    0 => "some columns are combinations of others".into(),
                    count if count == dim - rank => format!("constant: {columns}"),
                    _ => format!("constant: {columns}; and some are combinations of others"),
                };
                format!(
                    "the {dim} columns have rank {rank} ({cause}), so they were fitted in their subspace"
                )
            }
            Self::CannotFlag => {
                "no p-value can be small enough for this correction: calibration needs more rows"
                    .into()
            }
        }
    }
}

impl Names<'_> {
    /// "1 row" or "2 rows".
    pub fn count(&self, count: usize) -> String {
        format!("{count} {}{}", self.noun, if count == 1 { "" } else { "s" })
    }

    /// The first `most` runs of ascending rows: "1-14, 20".
    pub fn rows(&self, rows: &[usize], most: usize) -> String {
        let runs = rows.chunk_by(|row, next| row + 1 == *next).map(|run| match run {
            [first, .., last] => format!("{}-{}", first + self.first, last + self.first),
            _ => (run[0] + self.first).to_string(),
        });
        listed(runs, most)
    }

    /// A column's name in quotes, or else its number.
    pub fn column(&self, column: usize) -> String {
        let number = || format!("column {}", column + self.first);
        self.columns.get(column).map_or_else(number, |name| format!("{name:?}"))
    }

    fn columns(&self, columns: &[usize]) -> String {
        listed(columns.iter().map(|&column| self.column(column)), SHOWN)
    }
}

fn listed(mut items: impl Iterator<Item = String>, most: usize) -> String {
    let shown = items.by_ref().take(most).collect::<Vec<_>>().join(", ");
    if items.next().is_some() { format!("{shown}, …") } else { shown }
}
