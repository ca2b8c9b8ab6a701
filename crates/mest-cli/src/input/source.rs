//! A file as users name it: `FILE[:VAR][:OPTION[=VALUE]]…`, or several that stack, joined by `+`.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use clap::{CommandFactory, Parser};
use mest_io::{Array, Dataset, ReadOptions, Remedy};

use super::format_args::FormatArgs;

pub struct Source(Vec<Part>);

struct Part {
    path: PathBuf,
    own: FormatArgs,
}

/// The longest start of a `name` that is a file, and what follows its colon.
fn split_options(name: &str) -> Option<(&str, &str)> {
    let ends = [name.len()].into_iter().chain(name.rmatch_indices(':').map(|own| own.0));
    let mut found = ends.map(|end| (&name[..end], name.get(end + 1..).unwrap_or_default()));
    found.find(|(file, _)| *file == "-" || Path::new(file).exists())
}

impl Part {
    fn new((file, options): (&str, &str)) -> Result<Self> {
        let command = FormatArgs::command();
        let flag = |item: &str| {
            let key = item.split('=').next();
            let is_option = command.get_arguments().any(|own| own.get_long() == key);
            format!("--{}{item}", if is_option { "" } else { "var=" })
        };
        let own =
            FormatArgs::try_parse_from(options.split(':').filter(|own| !own.is_empty()).map(flag));
        let first_line = |error: clap::Error| {
            error.to_string().lines().next().unwrap_or_default().replace("error: ", "")
        };
        Ok(Self {
            path: file.into(),
            own: own.map_err(|error| anyhow!("{file}:{options}: {}", first_line(error)))?,
        })
    }

    fn read(&self, mut options: ReadOptions) -> Result<Dataset> {
        self.own.apply(&mut options);
        // Another crate's panic on a corrupt file comes back as an error, and needs no report of its own.
        let hook = std::panic::take_hook();
        std::panic::set_hook(Box::new(|_| {}));
        let read = std::panic::catch_unwind(|| match self.path.as_os_str() == "-" {
            true => mest_io::read_stream(std::io::stdin().lock(), &options),
            false => mest_io::read(&self.path, &options),
        });
        std::panic::set_hook(hook);
        let read = read.map_err(|_| anyhow!("{} is corrupt", self.path.display()))?;
        let mut dataset =
            read.map_err(|error| match error.remedy().and_then(|own| advice(own, &self.path)) {
                Some(advice) => anyhow!("{error}; {advice}"),
                None => error.into(),
            })?;
        // No output may replace a file that was redirected to standard input.
        dataset
            .sources
            .extend((cfg!(unix) && self.path.as_os_str() == "-").then(|| "/dev/stdin".into()));
        dataset.array = self.own.nodata.iter().copied().fold(dataset.array, Array::with_nodata);
        Ok(dataset)
    }

    /// For its bands in a stack.
    fn name(&self) -> String {
        let file = || self.path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let variable = self.own.variable.as_ref().filter(|own| !own.contains(','));
        variable.and_then(|own| own.rsplit('/').next()).map_or_else(file, str::to_owned)
    }
}

impl Source {
    /// Of one or more `names`, which stack.
    pub fn new(names: &[impl AsRef<OsStr>]) -> Result<Self> {
        let mut parts = Vec::new();
        for name in names.iter().map(AsRef::as_ref) {
            let text = name.to_str().unwrap_or_default();
            let joined = text.split('+').map(split_options).collect::<Option<Vec<_>>>();
            match joined
                .filter(|_| !Path::new(name).exists())
                .or_else(|| Some(vec![split_options(text)?]))
            {
                Some(found) => {
                    parts.extend(found.into_iter().map(Part::new).collect::<Result<Vec<_>>>()?)
                }
                None => parts.push(Part { path: name.into(), own: FormatArgs::default() }),
            }
        }
        Ok(Self(parts))
    }

    /// Whether a `name` is that of a file, and not of a column or a number.
    pub fn exists(name: &str) -> bool {
        split_options(name).is_some_and(|(file, _)| Path::new(file).is_file())
    }

    pub fn has_variable(&self) -> bool {
        self.0.iter().any(|part| part.own.variable.is_some())
    }

    /// Each file's own options come before these.
    pub fn read(&self, options: &ReadOptions) -> Result<Dataset> {
        if let [only] = &self.0[..] {
            return only.read(options.clone());
        }
        let parts = self.0.iter().map(|part| Ok((part.name(), part.read(options.unselected())?)));
        Ok(mest_io::stack(parts.collect::<Result<_>>()?, options)?)
    }
}

fn advice(remedy: Remedy, path: &Path) -> Option<String> {
    Some(String::from(match remedy {
        Remedy::Columns => "--columns chooses the columns to use",
        Remedy::Variable => {
            return Some(format!("choose one with --var NAME, or as {}:NAME", path.display()));
        }
        Remedy::Header => "say which with --header yes or --header no",
        Remedy::Delimiter => "if the fields were split wrongly, give --delimiter",
        Remedy::Decimal => "--decimal point or --decimal comma says which the file uses",
        Remedy::Raw => "for bare samples, give their type, as in --raw cf32_le",
        Remedy::InflateLimit => "--inflate-limit raises it",
        Remedy::Saved => "`outliers --detector` takes a detector, and `fit --start` a fit",
        _ => return None,
    }))
}
