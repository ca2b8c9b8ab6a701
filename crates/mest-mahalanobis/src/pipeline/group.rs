//! Rows that stand apart together, and the labels that they share.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Fewer rows beyond a gap are isolated outliers.
pub const SMALLEST_GROUP: usize = 3;
/// Labels explain a group if guessing it from them leaves at most this share of the mistakes that
/// guessing without them makes.
const MISTAKES_LEFT: f64 = 0.2;

/// Rows that a deep gap parts from the others.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Group {
    /// In ascending order.
    pub rows: Vec<usize>,
    /// Whether they are outliers. If not, they are a second population with a fit of their own.
    pub flagged: bool,
}

/// The labels that set a [`Group`] apart.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Explanation<'a> {
    /// Those that mostly its rows have, in alphabetical order.
    pub labels: Vec<&'a str>,
    /// The number of rows whose label says otherwise.
    pub exceptions: usize,
}

impl Group {
    /// Whether a column with a label for each row tells the group from the rest. Each row is guessed
    /// from the other rows with its label, so a column of names explains nothing.
    pub fn explained_by<'a>(
        &self,
        labels: impl Iterator<Item = &'a str>,
    ) -> Option<Explanation<'a>> {
        let mut counts: BTreeMap<&str, [usize; 2]> = BTreeMap::new();
        for (row, label) in labels.enumerate() {
            counts.entry(label).or_default()[usize::from(self.rows.binary_search(&row).is_ok())] +=
                1;
        }
        let is_own = |[outside, inside]: [usize; 2]| inside > outside + 1;
        let wrong = |&count: &[usize; 2]| count[usize::from(!is_own(count))];
        let exceptions = counts.values().map(wrong).sum();
        let labels = counts.into_iter().filter(|count| is_own(count.1)).map(|count| count.0);
        (exceptions as f64 <= MISTAKES_LEFT * self.rows.len() as f64)
            .then(|| Explanation { labels: labels.collect(), exceptions })
    }
}
