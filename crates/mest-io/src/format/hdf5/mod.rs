//! HDF5 and netCDF-4. A variable's name is its path, `group/name`.

pub mod arrays;
pub mod conventions;

use hdf5_pure::AttrValue;

use self::arrays::{Member, corrupt, element_of, members, shape_of, values};
use self::conventions::{Attributes, Dimension, arranged};
use super::variables::{self, Contents, Variable};
use crate::array::bytes::Bytes;
use crate::array::strided::Strided;
use crate::error::{Result, fault};
use crate::view::dimensions::Dimensions;
use crate::view::element::Element;
use crate::{Array, Dataset, ReadOptions};

struct Entry {
    path: Vec<String>,
    dataset: hdf5_pure::Dataset,
    shape: Vec<usize>,
    element: Option<(Element, bool)>,
    attributes: Attributes,
}

struct Listing<'a> {
    file: &'a Bytes,
    entries: Vec<Entry>,
    options: &'a ReadOptions,
}

pub(crate) fn read(file: &Bytes, options: &ReadOptions) -> Result<Dataset> {
    let entries = members(file, |_| true)?.into_iter().filter_map(|(path, member)| match member {
        Member::Dataset(dataset) => Some(Entry::new(path, dataset)),
        Member::Group => None,
    });
    let listing = &Listing { file, entries: entries.collect::<Result<_>>()?, options };
    if listing.entries.iter().any(|own| own.path.last().is_some_and(|name| name == "block0_items"))
    {
        let advice = "save it with `pandas.read_hdf(FILE).to_parquet(OUT)`";
        return Err(super::signature::not_read("a DataFrame in pandas' own layout", advice));
    }
    let variables = listing.entries.iter().filter(|own| own.has_values()).map(|entry| {
        let contents = match entry.element {
            Some((_, logical)) => Contents::Numeric {
                shape: entry.shape.clone(),
                logical,
                load: Box::new(|| listing.load(entry)),
            },
            None => Contents::Other("not numeric"),
        };
        Variable { name: entry.path.join("/"), contents }
    });
    variables::choose(variables.collect(), options)
}

impl Entry {
    fn new(path: Vec<String>, dataset: hdf5_pure::Dataset) -> Result<Self> {
        let mut attributes = Attributes::default();
        for (key, value) in dataset.attrs().map_err(corrupt)? {
            attributes.numbers.extend(numbers(&value).map(|own| (key.clone(), own)));
            attributes.texts.extend(value.as_str().map(|own| (key, own.to_owned())));
        }
        Ok(Self {
            path,
            shape: shape_of(&dataset)?,
            element: element_of(&dataset)?,
            dataset,
            attributes,
        })
    }

    fn name(&self) -> &str {
        self.path.last().map_or("", String::as_str)
    }

    fn group(&self) -> &[String] {
        &self.path[..self.path.len() - 1]
    }

    /// netCDF stores an empty array for a dimension without coordinates.
    fn has_values(&self) -> bool {
        self.attributes
            .texts
            .get("NAME")
            .is_none_or(|own| !own.starts_with("This is a netCDF dimension"))
    }

    fn is_dimension(&self) -> bool {
        self.shape.len() == 1
            && self.attributes.texts.get("CLASS").is_some_and(|own| own == "DIMENSION_SCALE")
    }
}

fn numbers(value: &AttrValue) -> Option<Vec<f64>> {
    let signed = || Some(value.to_i64s()?.into_iter().map(|own| own as f64).collect());
    let unsigned = || Some(value.to_u64s()?.into_iter().map(|own| own as f64).collect());
    value.to_f64s().or_else(signed).or_else(unsigned)
}

impl Listing<'_> {
    fn array(&self, entry: &Entry) -> Result<Array> {
        let (stored, _) =
            entry.element.ok_or_else(|| fault!(Unsupported, "it holds no numbers"))?;
        let bytes = values(self.file, &entry.dataset, stored, self.options.inflate_limit)?;
        entry.attributes.decode(Strided::dense(
            &bytes,
            entry.attributes.element(stored),
            &entry.shape,
        )?)
    }

    fn load(&self, entry: &Entry) -> Result<Dataset> {
        let in_reach = || self.entries.iter().filter(|own| entry.group().starts_with(own.group()));
        let dimension = |scale: Option<&Entry>| {
            scale.map_or_else(Dimension::default, |scale| {
                let coordinates = scale.has_values().then(|| self.array(scale).ok()).flatten();
                Dimension::new(scale.name(), Some(&scale.attributes), coordinates)
            })
        };
        let scales = scales_of(entry, Vec::from_iter(in_reach().filter(|own| own.is_dimension())));
        let mapping = entry.attributes.texts.get("grid_mapping");
        let mapping = in_reach().find(|own| mapping.is_some_and(|name| name == own.name()));
        let system = mapping.and_then(|own| own.attributes.coordinate_system());
        arranged(
            self.array(entry)?,
            &Vec::from_iter(scales.into_iter().map(dimension)),
            system,
            self.options,
        )
    }
}

/// Which of the `scales` each axis of an `entry` has: by netCDF's numbers for them, or else by their
/// lengths. Of equally long ones, an image's come last.
fn scales_of<'a>(entry: &Entry, mut scales: Vec<&'a Entry>) -> Vec<Option<&'a Entry>> {
    if let Some(ids) = entry.attributes.numbers.get("_Netcdf4Coordinates") {
        let has_id = |own: &Entry, id: f64| {
            own.attributes.numbers.get("_Netcdf4Dimid").is_some_and(|own| *own == [id])
        };
        return ids.iter().map(|&id| scales.iter().copied().find(|own| has_id(own, id))).collect();
    }
    if !entry.dataset.attr_datatypes().is_ok_and(|own| own.contains_key("DIMENSION_LIST")) {
        return Vec::new();
    }
    let names = Vec::from_iter(scales.iter().map(|own| own.name()));
    let grid = Dimensions::of(&names, &vec![1; names.len()]).ok().and_then(|own| own.grid);
    let last = Vec::from_iter(grid.into_iter().flatten().map(|at| scales[at]));
    scales.sort_by_key(|&own| last.iter().position(|&other| std::ptr::eq(own, other)));
    let take = |&length: &usize| {
        Some(scales.remove(scales.iter().rposition(|own| own.shape == [length])?))
    };
    let mut found = Vec::from_iter(entry.shape.iter().rev().map(take));
    found.reverse();
    found
}
