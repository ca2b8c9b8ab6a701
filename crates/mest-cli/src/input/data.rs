//! A command's data, with the names that the user knows its rows and columns by.

use anyhow::{Result, bail, ensure};
use ces_models::{Field, Scalar};
use mest_core::{Missing, Names, Samples};
use mest_detect::Scene;
use mest_io::{Array, Dataset};

use crate::output::{list, notice};

/// `f64` or `Complex64`, with all that the libraries ask of it.
pub trait FileScalar:
    Scalar + mest_io::Value + mest_io::Writable + Into<mest_io::Cell<'static>>
{
}
impl FileScalar for f64 {}
impl FileScalar for ces_models::Complex64 {}

pub struct Input {
    pub dataset: Dataset,
    /// The rows that `--mask` leaves out, in ascending order.
    pub masked: Vec<usize>,
    /// The user's weights, with zero for masked rows and for rows whose weight is missing.
    pub weights: Option<Vec<f64>>,
    /// The rows whose weight is missing.
    pub unweighted: Vec<usize>,
    keeps_repeats: bool,
    missing: Missing,
}

impl Input {
    pub fn new(
        dataset: Dataset,
        mask: Option<Vec<f64>>,
        mut weights: Option<Vec<f64>>,
        keeps_repeats: bool,
        missing: Missing,
    ) -> Result<Self> {
        let rows_where = |values: &Option<Vec<f64>>, holds: fn(f64) -> bool| -> Vec<usize> {
            let values = values.iter().flatten().enumerate();
            values.filter_map(|(row, &value)| holds(value).then_some(row)).collect()
        };
        let masked = rows_where(&mask, |value| value == 0.0 || value.is_nan());
        let unweighted = rows_where(&weights, f64::is_nan);
        if masked.len() == dataset.array.rows() {
            bail!("--mask leaves out every row: it must be 0 only where there is no data");
        }
        for &row in masked.iter().chain(&unweighted) {
            weights.get_or_insert_with(|| vec![1.0; dataset.array.rows()])[row] = 0.0;
        }
        Ok(Self { dataset, masked, weights, unweighted, keeps_repeats, missing })
    }

    pub fn field(&self) -> Field {
        if self.dataset.array.is_complex() { Field::Complex } else { Field::Real }
    }

    /// Masked rows have a weight of zero, and missing values are NaN. `T` must be complex if the
    /// data is.
    pub fn samples<T: FileScalar>(&self) -> Samples<'_, T> {
        rows_of(&self.dataset.array)
            .keeping_repeats(self.keeps_repeats)
            .with_missing(self.missing)
            .with_any_weights(self.weights.as_deref())
    }

    /// For a scene, the pixels that `--mask` keeps.
    pub fn has_data(&self) -> Result<Option<Vec<bool>>> {
        let weights = self.weights.as_deref();
        ensure!(
            weights.unwrap_or_default().iter().all(|&weight| weight == 0.0 || weight == 1.0),
            "a scene takes --mask, but no --weights"
        );
        Ok(weights.map(marked))
    }

    /// Leaves out the columns that are not `wanted`, if all of those are here. A few rows can be too
    /// few to tell a time or an index from a variable.
    pub fn keep_columns(&mut self, wanted: &[String]) {
        let Dataset { array, column_names, .. } = &mut self.dataset;
        let (kept, extra): (Vec<usize>, Vec<usize>) =
            (0..column_names.len()).partition(|&column| wanted.contains(&column_names[column]));
        if !kept.is_empty()
            && !extra.is_empty()
            && kept.iter().map(|&column| &column_names[column]).eq(wanted)
        {
            let names = list(extra.iter().map(|&column| format!("{:?}", column_names[column])), 10);
            notice(format_args!("left out {names}, which the other file does not use"));
            (*array, *column_names) = (array.select_columns(&kept), wanted.to_vec());
        }
    }

    /// Puts the columns in the order of another file's `names`, if both files have names.
    pub fn arrange_as(&mut self, names: &[String]) -> Result<()> {
        let Dataset { array, column_names, .. } = &mut self.dataset;
        if names.is_empty() || column_names.is_empty() || names == column_names {
            return Ok(());
        }
        let is_same = |a: &String, b: &String| a.to_lowercase() == b.to_lowercase();
        let place = |name| column_names.iter().position(|own| is_same(own, name));
        let Some(places) = names
            .iter()
            .map(place)
            .collect::<Option<Vec<_>>>()
            .filter(|own| own.len() == column_names.len())
        else {
            let [own, wanted] = [&column_names[..], names].map(|all| list(all.iter().cloned(), 40));
            bail!("its columns are {own}, and not {wanted}; --columns chooses those to use");
        };
        (*array, *column_names) = (array.select_columns(&places), names.to_vec());
        Ok(())
    }

    pub fn names(&self) -> Names<'_> {
        Names { noun: "row", first: 1, columns: &self.dataset.column_names }
    }

    pub fn column_names(&self) -> Vec<String> {
        (0..self.dataset.array.columns()).map(|column| self.dataset.column_name(column)).collect()
    }

    /// The columns in use, in a line for people.
    pub fn describe_columns(&self) -> String {
        describe_columns(&self.dataset.column_names, self.dataset.array.columns())
    }

    /// Each row's label, if they were read.
    pub fn labels(&self) -> Option<Vec<&str>> {
        self.dataset.labels.as_ref().map(|labels| labels.iter().collect())
    }

    /// A row's name or date, if the rows have any.
    pub fn row_name(&self, row: usize) -> Option<&str> {
        self.dataset.row_names.as_ref().map(|names| names.get(row).unwrap_or_default())
    }

    /// A row's number counted from 1, with its name or its index in the array.
    pub fn describe_row(&self, row: usize) -> String {
        let (number, shape) = ((row + 1).to_string(), self.dataset.array.row_shape());
        if shape.len() > 1 {
            let along =
                |axis: usize| row / shape[axis + 1..].iter().product::<usize>() % shape[axis];
            return format!(
                "{number} (index {:?})",
                (0..shape.len()).map(along).collect::<Vec<_>>()
            );
        }
        match self.row_name(row) {
            Some(name) if !name.is_empty() && name != number => format!("{number} ({name})"),
            _ => number,
        }
    }
}

/// So many columns, by their `names` if they have any.
pub fn describe_columns(names: &[String], count: usize) -> String {
    match (names, count) {
        ([], 1) => "1".into(),
        ([], count) => format!("1-{count}"),
        (names, _) => list(names.iter().cloned(), 40),
    }
}

/// Reads in place, or converts piece by piece.
pub fn rows_of<T: FileScalar>(array: &Array) -> Samples<'_, T> {
    let (rows, dim) = (array.rows(), array.columns());
    match array.as_slice() {
        Some(values) => Samples::new(values, dim).expect("an array has whole rows"),
        None => Samples::from_reader(rows, dim, |first, out| array.read_rows(first, out)),
    }
}

/// An image, or a series as an image of one column.
pub fn scene_of<T: FileScalar>(array: &Array, missing: Missing) -> Result<Scene<'_, T>> {
    let columns = match *array.row_shape() {
        [_] => 1,
        [_, columns] => columns,
        _ => bail!(
            "a scene is rows × columns × bands, or cells × variables, not the shape {:?}",
            array.shape()
        ),
    };
    Ok(Scene::new(rows_of(array).with_missing(missing), columns)?)
}

/// Where a map is neither zero nor missing.
pub fn marked(values: &[f64]) -> Vec<bool> {
    values.iter().map(|value| value.abs() > 0.0).collect()
}
