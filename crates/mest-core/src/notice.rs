//! What users should know about a result, worded once for every front end.

use ces_models::Complex64;

/// How many runs of rows, or relations, a sentence shows.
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
    /// Rows that count with the cells that they have.
    Incomplete {
        /// In ascending order.
        rows: Vec<usize>,
        /// Whether the fit used them too, or only the test.
        are_fitted: bool,
    },
    /// Pairs of columns that have no row in common.
    NeverTogether(Vec<[usize; 2]>),
    /// Labels with too few rows for a scatter of their own.
    Pooled(Vec<String>),
    /// Rows whose label has no background, and that were tested against that of all rows.
    Unlabelled(Vec<usize>),
    /// Columns that drift through the training rows.
    Drift(Vec<usize>),
    /// Training rows depend on each other so much that they are too few for the rate.
    ShortSeries {
        /// The rows.
        rows: usize,
        /// The independent ones that they are worth.
        effective: usize,
        /// The false-alarm rate.
        pfa: f64,
    },
    /// Columns that hardly moved in some windows of a series, and were fitted as constants there.
    Stale {
        /// The columns.
        columns: Vec<usize>,
        /// How many windows have any.
        windows: usize,
    },
    /// The data spans fewer dimensions than it has columns.
    Subspace {
        /// The dimensions.
        rank: usize,
        /// The columns.
        dim: usize,
    },
    /// Columns that never vary.
    Constant(Vec<usize>),
    /// Columns that the others determine.
    Related(Vec<Relation>),
    /// [Spikes](crate::Samples::spikes).
    Repeated {
        /// How many distinct rows they are.
        spikes: usize,
        /// Where they occur, in ascending order.
        rows: Vec<usize>,
        /// Whether the fit counted each once, or as often as it occurs.
        once: bool,
    },
    /// The rows are too few for a fit without shrinkage.
    Shrunk {
        /// The rows.
        rows: usize,
        /// The columns.
        dim: usize,
        /// How far the correlations were shrunk.
        amount: f64,
    },
    /// Training rows that are flagged as a group, but whose like new rows are not.
    UsualGroups(Vec<usize>),
    /// Conformal p-values cannot be as small as the correction asks.
    CannotFlag,
    /// This share of a scene's pixels stands apart from the rest, but is taken for background.
    Crowd(f64),
    /// Bands outside a signature's wavelengths, which are left out.
    Uncovered(Vec<usize>),
}

/// A column that is a combination of others, but for rounding.
#[derive(Clone, Debug, PartialEq)]
pub struct Relation {
    /// That column.
    pub column: usize,
    /// The others, each with its coefficient.
    pub terms: Vec<(usize, Complex64)>,
    /// What is added to them.
    pub constant: Complex64,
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
    /// They repeat one pixel, and reach the image's edge.
    Border,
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

    /// [`Self::Constant`], unless there are no `columns`.
    pub fn constant(columns: Vec<usize>) -> Option<Self> {
        (!columns.is_empty()).then_some(Self::Constant(columns))
    }

    /// [`Self::Unlabelled`], unless there are no `rows`.
    pub fn unlabelled(rows: Vec<usize>) -> Option<Self> {
        (!rows.is_empty()).then_some(Self::Unlabelled(rows))
    }

    /// [`Self::Related`], unless there are no `relations`.
    pub fn related(relations: Vec<Relation>) -> Option<Self> {
        (!relations.is_empty()).then_some(Self::Related(relations))
    }

    pub(crate) fn repeated<'a>(
        spikes: impl ExactSizeIterator<Item = &'a [usize]>,
        once: bool,
    ) -> Option<Self> {
        let (spikes, mut rows) = (spikes.len(), Vec::from_iter(spikes.flatten().copied()));
        rows.sort_unstable();
        (spikes > 0).then_some(Self::Repeated { spikes, rows, once })
    }

    /// A sentence without its capital and full stop.
    pub fn describe(&self, names: &Names) -> String {
        match self {
            Self::LeftOut { reason, count, rows } => {
                let why = match reason {
                    Omission::Masked => "that the mask sets to 0",
                    Omission::Missing => "with a missing value",
                    Omission::Unweighted => "without a weight",
                    Omission::Border => "as a no-data border (all the same, and reaching the edge)",
                    Omission::AtLocation => "exactly at the location, with no direction",
                    Omission::Unfitted(cause) => {
                        &format!("whose window could not be fitted; of the first, {cause}")
                    }
                };
                let colon = if rows.is_empty() { "" } else { ": " };
                format!("left out {} {why}{colon}{}", names.count(*count), names.rows(rows, SHOWN))
            }
            Self::Incomplete { rows, are_fitted } => format!(
                "{} with missing cells {}: {}",
                names.count(rows.len()),
                match (are_fitted, rows.len()) {
                    (true, 1) => "counts with its other cells",
                    (true, _) => "count with their other cells",
                    (false, 1) => "is tested on its other cells, but is not fitted",
                    (false, _) => "are tested on their other cells, but are not fitted",
                },
                names.rows(rows, SHOWN)
            ),
            Self::NeverTogether(pairs) => {
                let pair =
                    |&[i, j]: &[usize; 2]| format!("{} and {}", names.column(i), names.column(j));
                format!(
                    "never observed together, so only the other columns say how they are correlated: {}",
                    listed(pairs.iter().map(pair), SHOWN)
                )
            }
            Self::Pooled(labels) => format!(
                "these labels have too few {}s for a scatter of their own, and borrow the pooled one: {}",
                names.noun,
                listed(labels.iter().map(|label| format!("{label:?}")), SHOWN)
            ),
            Self::Unlabelled(rows) => format!(
                "tested {} against all labels together, for lack of others with the same label: {}",
                names.count(rows.len()),
                names.rows(rows, SHOWN)
            ),
            Self::Drift(columns) => format!(
                "the training {}s drift in {}, or are sorted by that, so later ones may not keep the rate",
                names.noun,
                listed(columns.iter().map(|&column| names.column(column)), SHOWN)
            ),
            Self::ShortSeries { rows, effective, pfa } => format!(
                "each training {} depends on those before it, so the {rows} are worth {effective} \
                 independent ones; that is short for a rate of {pfa}, which needs {:.0} to be counted",
                names.noun,
                pfa.recip()
            ),
            Self::Stale { columns, windows } => format!(
                "in {windows} of the windows, some of these columns hardly move or lack values, and get no variance: {}",
                listed(columns.iter().map(|&column| names.column(column)), SHOWN)
            ),
            Self::Subspace { rank, dim } => {
                format!("the {dim} columns have rank {rank}, so they were fitted in their subspace")
            }
            Self::Crowd(share) => format!(
                "{:.0}% of the {}s form a group apart, which is taken for background; if they are \
                 targets, flag groups, or give clean data to train on or a mask of the background",
                100.0 * share,
                names.noun
            ),
            Self::Uncovered(bands) => {
                let (count, shown) =
                    (bands.len(), listed(bands.iter().map(|&band| names.column(band)), SHOWN));
                format!(
                    "left out the bands that the signature does not cover, {count} in all: {shown}"
                )
            }
            Self::Constant(columns) => format!("constant: {}", names.columns(columns)),
            Self::Related(relations) => {
                let spelt = relations.iter().take(SHOWN).map(|relation| relation.describe(names));
                let others = Vec::from_iter(relations.iter().skip(SHOWN).map(|other| other.column));
                let others = (!others.is_empty())
                    .then(|| format!("and {} follow from others too", names.columns(&others)));
                format!("exact relation: {}", spelt.chain(others).collect::<Vec<_>>().join("; "))
            }
            Self::Repeated { spikes, rows, once } => format!(
                "{} repeat {} far more often than the data explains, and the fit counts {}: {}",
                names.count(rows.len()),
                if *spikes == 1 { format!("one {}", names.noun) } else { names.count(*spikes) },
                match (once, spikes) {
                    (false, _) => "them all",
                    (true, 1) => "it once",
                    (true, _) => "each once",
                },
                names.rows(rows, SHOWN),
            ),
            Self::Shrunk { rows, dim, amount } => format!(
                "{} are few for {dim} columns, so the correlations were shrunk by {:.0}%",
                names.count(*rows),
                100.0 * amount
            ),
            Self::UsualGroups(rows) => format!(
                "the training data has many clusters, so new {}s like its group of {} count as \
                 clean, unless all groups are to be flagged: {}",
                names.noun,
                names.count(rows.len()),
                names.rows(rows, SHOWN),
            ),
            Self::CannotFlag => {
                "no p-value can be small enough for this correction: calibration needs more rows"
                    .into()
            }
        }
    }
}

impl Relation {
    /// Such as `"total" = "net" + 0.5 × "tax" - 6`.
    pub fn describe(&self, names: &Names) -> String {
        let columns =
            self.terms.iter().map(|&(column, factor)| (factor, Some(names.column(column))));
        let constant = (self.constant != Complex64::ZERO).then_some((self.constant, None));
        let mut text = format!("{} =", names.column(self.column));
        for (index, (factor, column)) in columns.chain(constant).enumerate() {
            let is_negative = factor.im == 0.0 && factor.re < 0.0;
            text += match (index, is_negative) {
                (_, true) => " - ",
                (0, false) => " ",
                (_, false) => " + ",
            };
            let size =
                if factor.im == 0.0 { factor.re.abs().to_string() } else { format!("({factor})") };
            text += &match column {
                Some(column) if size == "1" => column,
                Some(column) => format!("{size} × {column}"),
                None => size,
            };
        }
        text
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
        columns.iter().map(|&column| self.column(column)).collect::<Vec<_>>().join(", ")
    }
}

fn listed(mut items: impl Iterator<Item = String>, most: usize) -> String {
    let shown = items.by_ref().take(most).collect::<Vec<_>>().join(", ");
    if items.next().is_some() { format!("{shown}, …") } else { shown }
}
