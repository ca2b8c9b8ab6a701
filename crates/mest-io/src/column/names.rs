//! From what users type to column positions.

use std::collections::HashSet;

use crate::ReadOptions;
use crate::error::{Remedy, Result, fault, list, quote};

/// The positions, among `count` columns, of names, numbers counted from 1, and ranges of numbers.
pub(crate) fn resolve(wanted: &[String], names: &[String], count: usize) -> Result<Vec<usize>> {
    let (mut positions, mut seen) = (Vec::new(), HashSet::new());
    for item in wanted {
        for position in resolve_item(item.trim(), names, count)? {
            if !seen.insert(position) {
                return Err(fault!(Options, "{} selects a column a second time", quote(item)));
            }
            positions.push(position);
        }
    }
    Ok(positions)
}

/// The columns that the options exclude, with that of the labels, and then that one alone.
pub(crate) fn set_apart(
    options: &ReadOptions,
    names: &[String],
    count: usize,
) -> Result<(HashSet<usize>, Option<usize>)> {
    let label = options.label.as_ref().map(|name| resolve_one(name, names, count)).transpose()?;
    let mut apart = HashSet::from_iter(label);
    for item in &options.excluded {
        match resolve_item(item.trim(), names, count) {
            Err(_) if options.excludes_loosely => {}
            found => apart.extend(found?),
        }
    }
    Ok((apart, label))
}

/// The positions of all these names, if each is that of one column.
pub(crate) fn by_name(wanted: &[String], names: &[String]) -> Option<Vec<usize>> {
    let named = |item: &String| {
        let found = resolve_one(item, names, names.len()).ok()?;
        Some(found).filter(|&found| {
            names[found].is_empty() || names[found].to_lowercase() == item.to_lowercase()
        })
    };
    let positions: Vec<usize> = wanted.iter().map(named).collect::<Option<_>>()?;
    (!positions.is_empty() && HashSet::<&usize>::from_iter(&positions).len() == positions.len())
        .then_some(positions)
}

pub(crate) fn resolve_one(wanted: &str, names: &[String], count: usize) -> Result<usize> {
    match resolve_item(wanted.trim(), names, count)? {
        range if range.len() == 1 => Ok(range.start),
        _ => Err(fault!(Options, "{} is more than one column", quote(wanted))),
    }
}

fn resolve_item(item: &str, names: &[String], count: usize) -> Result<std::ops::Range<usize>> {
    let find = |is_match: &dyn Fn(&str) -> bool| -> Vec<usize> {
        (0..names.len()).filter(|&position| is_match(&names[position])).collect()
    };
    let mut found = find(&|name| name == item);
    if found.is_empty() {
        let lowercase = item.to_lowercase();
        found = find(&|name| name.to_lowercase() == lowercase);
    }
    match found[..] {
        [] => {}
        [position] => return Ok(position..position + 1),
        _ => {
            let numbers = list(found.iter().map(|position| (position + 1).to_string()));
            return Err(fault!(Ambiguous, "columns {numbers} are all called {}", quote(item))
                .with_remedy(Remedy::Columns));
        }
    }
    let (first, last) = item.split_once(['-', ':']).unwrap_or((item, item));
    match (first.trim().parse::<usize>(), last.trim().parse()) {
        (Ok(first), Ok(last)) if 1 <= first && first <= last && last <= count => {
            Ok(first - 1..last)
        }
        _ if names.is_empty() => Err(fault!(
            Options,
            "there is no column {}: the columns have no names, and are numbered 1 to {count}",
            quote(item)
        )),
        _ => Err(fault!(
            Options,
            "there is no column {}: the columns are {}",
            quote(item),
            list(names.iter().map(|name| quote(name)))
        )),
    }
}
