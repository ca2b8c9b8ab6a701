//! Choosing among the named arrays of a MATLAB or .npz file.

use crate::error::{Remedy, Result, fault, list, quote};
use crate::{Array, Dataset, ReadOptions, Wavelengths};

/// How deeply structures may nest.
const MAX_DEPTH: usize = 32;

/// How many variables and fields a file may list.
const MAX_VARIABLES: usize = 100_000;

pub(crate) struct Variable<'a> {
    pub name: String,
    pub contents: Contents<'a>,
}

pub(crate) enum Contents<'a> {
    /// Listed from its header alone: only the chosen array is inflated.
    Numeric { shape: Vec<usize>, logical: bool, load: Box<dyn FnOnce() -> Result<Array> + 'a> },
    /// What it is instead, such as "text".
    Other(&'static str),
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

    fn is_wavelengths(&self) -> bool {
        let name = self.name.rsplit('.').next().unwrap_or_default().to_lowercase();
        name.trim_end_matches('s') == "wavelength"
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
        format!("{} ({what})", quote(&self.name))
    }
}

pub(crate) fn choose(mut variables: Vec<Variable>, options: &ReadOptions) -> Result<Dataset> {
    if variables.is_empty() {
        return Err(fault!(Unsupported, "the file holds no variables"));
    }
    let held = || list(variables.iter().map(Variable::describe));
    let index = match &options.variable {
        Some(name) => variables.iter().position(|v| v.name == *name).ok_or_else(|| {
            fault!(Options, "there is no variable {}: the file holds {}", quote(name), held())
        })?,
        None if variables.iter().all(|variable| variable.len() == 0) => {
            return Err(fault!(Unsupported, "there is no numeric array, only {}", held()));
        }
        None => only_plausible(&variables, options.expected_len).ok_or_else(|| {
            fault!(Ambiguous, "several variables could be meant: {}", held())
                .with_remedy(Remedy::Variable)
        })?,
    };
    let chosen = variables.remove(index);
    let description = chosen.describe();
    let Contents::Numeric { load, .. } = chosen.contents else {
        return Err(fault!(Unsupported, "the variable {description} is no dense numeric array"));
    };
    let mut dataset = Dataset::new(load()?);
    if options.variable.is_none() && !variables.is_empty() {
        let others = list(variables.iter().map(Variable::describe));
        dataset.notices.push(format!("read the variable {description}, and not {others}"));
    }
    dataset.wavelengths = wavelengths(variables, dataset.array.shape());
    Ok(dataset)
}

fn wavelengths(variables: Vec<Variable>, shape: &[usize]) -> Option<Wavelengths> {
    let is_named = |own: &Variable| own.is_wavelengths() && shape.contains(&own.len());
    let Contents::Numeric { load, .. } = variables.into_iter().find(is_named)?.contents else {
        return None;
    };
    let values = load().ok().filter(|values| !values.is_complex())?;
    Some(Wavelengths { centres: values.to_vec(), widths: None })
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
