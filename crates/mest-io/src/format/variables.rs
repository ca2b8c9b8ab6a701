//! Choosing among the named arrays of a file.

use crate::error::{Remedy, Result, fault, list, quote};
use crate::stack::stack;
use crate::{Array, Dataset, ReadOptions, Wavelengths};

/// How deeply structures may nest.
const MAX_DEPTH: usize = 32;

/// How many variables and fields a file may list.
const MAX_VARIABLES: usize = 100_000;

/// Of a name in a message. A satellite product's paths are long.
const LONGEST_NAME: usize = 200;

pub(crate) struct Variable<'a> {
    pub name: String,
    pub contents: Contents<'a>,
}

pub(crate) enum Contents<'a> {
    /// Listed from its header alone: only the chosen array is inflated.
    Numeric { shape: Vec<usize>, logical: bool, load: Box<dyn FnOnce() -> Result<Dataset> + 'a> },
    /// What it is instead, such as "text".
    Other(&'static str),
}

impl<'a> Contents<'a> {
    pub fn numeric(
        shape: Vec<usize>,
        logical: bool,
        load: impl FnOnce() -> Result<Array> + 'a,
    ) -> Self {
        Self::Numeric { shape, logical, load: Box::new(|| load().map(Dataset::new)) }
    }
}

impl Variable<'_> {
    fn shape(&self) -> Option<&[usize]> {
        match &self.contents {
            Contents::Numeric { shape, .. } => Some(shape),
            Contents::Other(_) => None,
        }
    }

    fn len(&self) -> usize {
        self.shape().map_or(0, |shape| shape.iter().fold(1, |len, &n| n.saturating_mul(len)))
    }

    /// Without its structures or groups.
    fn own_name(&self) -> &str {
        self.name.rsplit(['.', '/']).next().unwrap_or_default()
    }

    fn is_wavelengths(&self) -> bool {
        self.own_name().to_lowercase().trim_end_matches('s') == "wavelength"
    }

    fn load(self) -> Result<Dataset> {
        let description = self.describe();
        match self.contents {
            Contents::Numeric { load, .. } => load(),
            Contents::Other(_) => {
                Err(fault!(Unsupported, "the variable {description} is no dense numeric array"))
            }
        }
    }

    /// Cubes are likelier to be the data than matrices, and those than vectors or masks.
    fn plausibility(&self) -> (bool, usize) {
        let logical = matches!(self.contents, Contents::Numeric { logical: true, .. });
        (!logical, self.shape().unwrap_or_default().iter().filter(|&&n| n > 1).count())
    }

    fn describe(&self) -> String {
        let what = match &self.contents {
            Contents::Numeric { shape, .. } if shape.is_empty() => "one number".into(),
            Contents::Numeric { shape, .. } => {
                shape.iter().map(usize::to_string).collect::<Vec<_>>().join(" × ")
            }
            Contents::Other(what) => (*what).into(),
        };
        format!("{:?} ({what})", String::from_iter(self.name.chars().take(LONGEST_NAME)))
    }
}

pub(crate) fn choose(mut variables: Vec<Variable>, options: &ReadOptions) -> Result<Dataset> {
    if variables.is_empty() {
        return Err(fault!(Unsupported, "the file holds no variables"));
    }
    let mut dataset = match &options.variable {
        Some(name) if name.contains(',') && variables.iter().all(|own| own.name != *name) => {
            let mut each = |name: &str| {
                let chosen = variables.remove(named(&variables, name.trim())?);
                Ok((chosen.own_name().to_owned(), chosen.load()?))
            };
            stack(name.split(',').map(&mut each).collect::<Result<_>>()?)?
        }
        Some(name) => variables.remove(named(&variables, name)?).load()?,
        None if variables.iter().all(|variable| variable.len() == 0) => {
            return Err(fault!(
                Unsupported,
                "there is no numeric array, only {}",
                held(&variables)
            ));
        }
        None => {
            let index = only_plausible(&variables, options.expected_len).ok_or_else(|| {
                fault!(Ambiguous, "several variables could be meant: {}", held(&variables))
                    .with_remedy(Remedy::Variable)
            })?;
            let chosen = variables.remove(index);
            let (description, mut dataset) = (chosen.describe(), chosen.load()?);
            if !variables.is_empty() {
                let others = held(&variables);
                dataset.notices.push(format!("read the variable {description}, and not {others}"));
            }
            dataset
        }
    };
    dataset.wavelengths = wavelengths(variables, dataset.array.shape());
    Ok(dataset)
}

/// The largest first, since a long list is cut short.
fn held(variables: &[Variable]) -> String {
    let mut sorted = Vec::from_iter(variables);
    sorted.sort_by_key(|own| std::cmp::Reverse(own.len()));
    list(sorted.into_iter().map(Variable::describe))
}

/// The variable with this path, or else the only one whose path ends in it.
fn named(variables: &[Variable], name: &str) -> Result<usize> {
    let (path, end) = (name.trim_start_matches('/'), format!("/{name}"));
    if let Some(index) = variables.iter().position(|own| own.name == name || own.name == path) {
        return Ok(index);
    }
    match Vec::from_iter((0..variables.len()).filter(|&at| variables[at].name.ends_with(&end)))[..]
    {
        [index] => Ok(index),
        [] => Err(fault!(
            Options,
            "there is no variable {}: the file holds {}",
            quote(name),
            held(variables)
        )),
        ref several => {
            let found = list(several.iter().map(|&at| variables[at].describe()));
            Err(fault!(Ambiguous, "{} could be {found}", quote(name)).with_remedy(Remedy::Variable))
        }
    }
}

fn wavelengths(variables: Vec<Variable>, shape: &[usize]) -> Option<Wavelengths> {
    let is_named = |own: &Variable| own.is_wavelengths() && shape.contains(&own.len());
    let values = variables.into_iter().find(is_named)?.load().ok()?.array;
    (!values.is_complex()).then(|| Wavelengths { centres: values.to_vec(), widths: None })
}

fn only_plausible(variables: &[Variable], expected_len: Option<usize>) -> Option<usize> {
    let matching = |keep: &dyn Fn(&Variable) -> bool| -> Vec<usize> {
        (0..variables.len()).filter(|&index| keep(&variables[index])).collect()
    };
    let mut found = matching(&|variable| Some(variable.len()) == expected_len);
    if found.is_empty() {
        let best = variables.iter().filter(|v| v.len() > 0).map(Variable::plausibility).max()?;
        found = matching(&|variable| variable.len() > 0 && variable.plausibility() == best);
        if variables.iter().any(|other| other.len() > variables[found[0]].len()) {
            return None;
        }
    }
    if found.len() > 1 {
        found.retain(|&index| !variables[index].is_wavelengths());
    }
    (found.len() == 1).then(|| found[0])
}

pub(crate) fn check_nesting(depth: usize, listed: usize) -> Result<()> {
    if depth > MAX_DEPTH {
        return Err(fault!(TooLarge, "structures nest past the limit of {MAX_DEPTH}"));
    }
    if listed >= MAX_VARIABLES {
        return Err(fault!(TooLarge, "there are more than {MAX_VARIABLES} variables and fields"));
    }
    Ok(())
}
