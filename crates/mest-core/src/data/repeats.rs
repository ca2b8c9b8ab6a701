//! Finds rows that repeat, by hashing some of them.

use std::cmp::Reverse;

use super::samples::RealRows;

/// A fill value repeats at least this many times as often as any ordinary row.
const PROMINENCE: usize = 4;
const MAX_FILL_VALUES: usize = 8;
/// Repeats are looked for among about this many values, in a number of rows within this range. A
/// fill value is found if it makes up a few thousandths of a large table.
const COUNTED_VALUES: usize = 1 << 17;
const COUNTED_ROWS: [usize; 2] = [1 << 11, 1 << 13];

const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;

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

/// The occurrences of the few rows that repeat far more often than all others. In discrete data
/// many rows repeat, and none stands out.
pub fn prominent_repeats(rows: &RealRows) -> Vec<Vec<usize>> {
    if !may_repeat(rows) {
        return Vec::new();
    }
    let repeats = count_repeats(rows);
    let count = |rank: usize| repeats.get(rank).map_or(1, |&(count, _)| count);
    let prominent =
        (1..=MAX_FILL_VALUES).rev().find(|&rank| count(rank - 1) >= PROMINENCE * count(rank));
    let mut found = occurrences(rows, &repeats[..prominent.unwrap_or(0)]);
    found.retain(|rows| rows.len() >= PROMINENCE);
    found
}

/// The occurrences of the row that repeats most often.
pub fn most_repeated(rows: &RealRows) -> Option<Vec<usize>> {
    occurrences(rows, count_repeats(rows).get(..1)?).pop()
}

/// The number of rows that are counted, and the row for each of them: one from each of equal runs,
/// at an offset that no period of an image follows.
fn counted_rows(rows: &RealRows) -> (usize, impl Fn(usize) -> usize) {
    let all = rows.count;
    let counted = all.min((COUNTED_VALUES / rows.width).clamp(COUNTED_ROWS[0], COUNTED_ROWS[1]));
    let row_of = move |slot: usize| {
        if counted == all {
            return slot;
        }
        let (start, end) = (slot * all / counted, (slot + 1) * all / counted);
        start + ((slot as u64).wrapping_mul(GOLDEN) >> 32) as usize % (end - start)
    };
    (counted, row_of)
}

fn hash(values: &[f64]) -> u64 {
    // Adding zero makes −0 the same as 0.
    let parts = values.iter().map(|value| (value + 0.0).to_bits());
    let mixed = parts.fold(0_u64, |hash, part| hash.rotate_left(13).wrapping_add(part));
    (mixed ^ (mixed >> 32)).wrapping_mul(GOLDEN)
}

/// Rules out fill values in most tables, from the ends of the rows alone.
fn may_repeat(rows: &RealRows) -> bool {
    let ((counted, row_of), mut buffer) = (counted_rows(rows), Vec::new());
    let mut counts = vec![0_u8; (16 * counted).next_power_of_two()];
    let mask = counts.len() - 1;
    (0..counted).map(row_of).any(|index| {
        let row = rows.read(index..index + 1, &mut buffer);
        let count = &mut counts[(hash(&[row[0], row[row.len() - 1]]) >> 40) as usize & mask];
        *count += 1;
        usize::from(*count) == PROMINENCE
    })
}

/// How often each repeated row occurs among those counted, and where first; the commonest first.
fn count_repeats(rows: &RealRows) -> Vec<(usize, usize)> {
    #[derive(Clone, Copy, Default)]
    struct Slot {
        fingerprint: u32,
        first: u16,
        count: u16,
    }
    let (counted, row_of) = counted_rows(rows);
    let mut table = vec![Slot::default(); (3 * counted).next_power_of_two()];
    let (mut repeated, mut buffer) = (Vec::new(), Vec::new());
    for slot in 0..counted {
        let index = row_of(slot);
        if rows.weight(index) == 0.0 {
            continue;
        }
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
        .map(|at| (table[at].count.into(), row_of(table[at].first.into())))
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
    let mut found = vec![Vec::new(); wanted.len()];
    if !wanted.is_empty() {
        rows.for_each_used(|index, row| {
            if let Some(which) = wanted.iter().position(|wanted| wanted == row) {
                found[which].push(index);
            }
        });
    }
    found
}
