//! Finds rows that repeat, by hashing some of them.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::samples::RealRows;
use super::spread::GOLDEN;

/// A spike repeats at least this many times as often as it should. The rows of a bootstrap sample
/// and the usual values of discrete data stay well below.
pub const EXCESS: f64 = 8.0;
/// Repeats are looked for among about this many values, in a number of rows within this range. A
/// spike is found if it makes up a few thousandths of a large table.
const COUNTED_VALUES: usize = 1 << 17;
const COUNTED_ROWS: [usize; 2] = [1 << 11, 1 << 13];

/// Whether a distance repeats, as those of equal rows do. That costs a tenth of comparing the rows.
/// `seen` need not be cleared, since each `problem` leaves other marks in it.
#[inline]
pub fn repeats(distances: &[f64], problem: usize, seen: &mut [u64]) -> bool {
    let (salt, mask) = (!(problem as u64).wrapping_mul(GOLDEN), seen.len() - 1);
    distances.iter().fold(false, |found, distance| {
        let mark = distance.to_bits() ^ salt;
        found | (std::mem::replace(&mut seen[(mark >> 30) as usize & mask], mark) == mark)
    })
}

/// The occurrences of each row that repeats far more often than the rarer ones do on average. In
/// discrete data many rows repeat, and few stand out.
pub fn prominent_repeats(rows: &RealRows) -> Vec<Vec<usize>> {
    let counted = counted_rows(rows);
    if !may_repeat(rows, &counted) {
        return Vec::new();
    }
    let repeats = count_repeats(rows, &counted);
    let mut rarer = counted.len();
    let mut distinct = rarer - repeats.iter().map(|repeat| repeat.0 - 1).sum::<usize>();
    let stands_out = |&(count, _): &(usize, usize)| {
        (rarer, distinct) = (rarer - count, distinct - 1);
        distinct > 0 && (count * distinct) as f64 >= EXCESS * rarer as f64
    };
    let prominent = Vec::from_iter(repeats.iter().map(stands_out));
    occurrences(rows, &repeats[..prominent.iter().rposition(|&is| is).map_or(0, |last| last + 1)])
}

/// The occurrences of the row that repeats most often.
pub fn most_repeated(rows: &RealRows) -> Option<Vec<usize>> {
    occurrences(rows, count_repeats(rows, &counted_rows(rows)).get(..1)?).pop()
}

fn counted_rows(rows: &RealRows) -> Vec<usize> {
    rows.spread((COUNTED_VALUES / rows.width).clamp(COUNTED_ROWS[0], COUNTED_ROWS[1])).0
}

pub fn hash(values: &[f64]) -> u64 {
    // Adding zero makes −0 the same as 0.
    let parts = values.iter().map(|value| (value + 0.0).to_bits());
    let mixed = parts.fold(0_u64, |hash, part| hash.rotate_left(13).wrapping_add(part));
    (mixed ^ (mixed >> 32)).wrapping_mul(GOLDEN)
}

/// Rules out spikes in most tables, from the ends of the rows alone.
fn may_repeat(rows: &RealRows, counted: &[usize]) -> bool {
    let mut buffer = Vec::new();
    let mut counts = vec![0_u8; (16 * counted.len()).next_power_of_two()];
    let mask = counts.len() - 1;
    counted.iter().any(|&index| {
        let row = rows.read(index..index + 1, &mut buffer);
        let count = &mut counts[(hash(&[row[0], row[row.len() - 1]]) >> 40) as usize & mask];
        *count += 1;
        f64::from(*count) >= EXCESS
    })
}

/// How often each repeated row occurs among those counted, and where first; the commonest first.
fn count_repeats(rows: &RealRows, counted: &[usize]) -> Vec<(usize, usize)> {
    #[derive(Clone, Copy, Default)]
    struct Slot {
        fingerprint: u32,
        first: u16,
        count: u16,
    }
    let mut table = vec![Slot::default(); (3 * counted.len()).next_power_of_two()];
    let (mut repeated, mut buffer) = (Vec::new(), Vec::new());
    for (slot, &index) in counted.iter().enumerate() {
        let hash = hash(rows.read(index..index + 1, &mut buffer));
        let mut position = (hash >> 40) as usize & (table.len() - 1);
        let fingerprint = (hash >> 8) as u32;
        while table[position].count > 0 && table[position].fingerprint != fingerprint {
            position = (position + 1) & (table.len() - 1);
        }
        match &mut table[position] {
            empty @ Slot { count: 0, .. } => {
                *empty = Slot { fingerprint, first: slot as u16, count: 1 }
            }
            Slot { count, .. } => {
                *count += 1;
                repeated.extend((*count == 2).then_some(position));
            }
        }
    }
    let mut repeats: Vec<_> = repeated
        .into_iter()
        .map(|at| (table[at].count.into(), counted[usize::from(table[at].first)]))
        .collect();
    repeats.retain(|&(_, row)| {
        !rows.read(row..row + 1, &mut buffer).iter().any(|value| value.is_nan())
    });
    repeats.sort_unstable_by_key(|&(count, row)| (Reverse(count), row));
    repeats
}

/// Every row that equals each of these, compared exactly.
fn occurrences(rows: &RealRows, repeats: &[(usize, usize)]) -> Vec<Vec<usize>> {
    let mut buffer = Vec::new();
    let wanted: Vec<Vec<f64>> =
        repeats.iter().map(|&(_, row)| rows.read(row..row + 1, &mut buffer).to_vec()).collect();
    let by_hash: HashMap<u64, usize> = wanted.iter().map(|row| hash(row)).zip(0..).collect();
    let mut found = vec![Vec::new(); wanted.len()];
    if !wanted.is_empty() {
        rows.for_each_used(|index, row| {
            if let Some(&which) = by_hash.get(&hash(row)).filter(|&&which| wanted[which] == row) {
                found[which].push(index);
            }
        });
    }
    found.retain(|rows| !rows.is_empty());
    found
}
