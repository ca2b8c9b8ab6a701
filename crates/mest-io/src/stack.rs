//! Several files or variables as the bands of one image, or the channels of one series.

use crate::error::{Result, fault, quote};
use crate::{Array, Dataset, Wavelengths};

/// From `parts`, each with the name that its bands take if they have none.
pub(crate) fn stack(parts: Vec<(String, Dataset)>) -> Result<Dataset> {
    let (first_name, first) =
        parts.first().ok_or_else(|| fault!(Options, "there is nothing to stack"))?;
    let (mut arrays, mut stacked) = (Vec::<Array>::new(), Dataset::new(first.array.clone()));
    for (name, part) in &parts {
        let array = as_bands(part).ok_or_else(|| {
            fault!(Options, "{} is a table, and only images and series are stacked", quote(name))
        })?;
        let differs = |how: String| {
            fault!(Options, "{} does not go with {}: {how}", quote(name), quote(first_name))
        };
        let (own, rows) = (array.row_shape(), arrays.first().unwrap_or(&array).row_shape());
        if own != rows {
            return Err(differs(format!("its shape is {own:?}, and not {rows:?}")));
        }
        if let Some(how) = stacked.map_info.difference(&part.map_info, rows) {
            return Err(differs(how));
        }
        let is_named = array.shape() == part.array.shape();
        stacked.column_names.extend((0..array.columns()).map(|band| {
            match part.column_names.get(band) {
                _ if array.columns() == 1 => name.clone(),
                Some(own) if is_named => format!("{name} {own}"),
                _ => format!("{name} {}", band + 1),
            }
        }));
        if stacked.map_info.locator().is_none() {
            stacked.map_info = part.map_info.clone();
        }
        stacked.sources.extend_from_slice(&part.sources);
        stacked.notices.extend(part.notices.iter().map(|notice| format!("{name}: {notice}")));
        arrays.push(array);
    }
    let each = |of: fn(&Wavelengths) -> Option<&Vec<f64>>| -> Option<Vec<f64>> {
        let kept = |(_, part): &(String, Dataset)| {
            let all = of(part.wavelengths.as_ref()?)?;
            match &part.kept_columns {
                Some(kept) => kept.positions.iter().map(|&band| all.get(band).copied()).collect(),
                None => Some(all.clone()),
            }
        };
        Some(parts.iter().map(kept).collect::<Option<Vec<_>>>()?.concat())
    };
    stacked.wavelengths = each(|own| Some(&own.centres))
        .map(|centres| Wavelengths { centres, widths: each(|own| own.widths.as_ref()) });
    stacked.array = Array::side_by_side(&arrays);
    Ok(stacked)
}

/// A matrix is an image of one band, unless it is a table or one column.
fn as_bands(part: &Dataset) -> Option<Array> {
    match part.array.shape() {
        [_, (2..)] if part.column_names.is_empty() => part.array.as_one_band(),
        [_, (2..)] => None,
        _ => Some(part.array.clone()),
    }
}
