//! The layout of every crate's source: small folders, and no files that import each other.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

const MOST_FILES: usize = 12;

/// A path such as `crate::a::B`, in its segments.
type Segments = Vec<String>;

/// The paths that one file writes.
#[derive(Default)]
struct Module {
    /// What each name that a `use` brings in stands for.
    bindings: BTreeMap<String, Segments>,
    /// All of them, but for those that it only re-exports.
    needs: Vec<Segments>,
}

impl Module {
    fn parse(text: &str) -> Self {
        let code = text.split("#[cfg(test)]\nmod ").next().unwrap();
        let mut spaced = String::new();
        for line in code.lines().map(|line| line.split("//").next().unwrap().replace("::", "∷")) {
            for letter in line.chars().chain([' ']) {
                match letter {
                    _ if letter.is_alphanumeric() || letter == '_' => spaced.push(letter),
                    _ => spaced.extend([' ', letter, ' ']),
                }
            }
        }
        let tokens: Vec<&str> = spaced.split_whitespace().collect();
        let (mut module, mut rest, mut previous) = (Self::default(), &tokens[..], "");
        while let [token, after @ ..] = rest {
            if *token == "use" && after[0] != "<" {
                rest = after;
                for (name, path) in read_tree(&mut rest, Vec::new()) {
                    let is_used = tokens.iter().filter(|token| **token == name).count() > 1;
                    if is_used || !matches!(previous, "pub" | ")") {
                        module.needs.push(path.clone());
                    }
                    module.bindings.insert(name, path);
                }
            } else if after.first() == Some(&"∷") {
                module
                    .needs
                    .extend(read_tree(&mut rest, Vec::new()).into_iter().map(|leaf| leaf.1));
            } else {
                rest = after;
            }
            previous = token;
        }
        module
    }
}

/// Takes a path, with any braces in it, off `tokens`. Gives each leaf's name and whole path.
fn read_tree(tokens: &mut &[&str], mut path: Segments) -> Vec<(String, Segments)> {
    let first = *tokens.split_off_first().unwrap();
    if first == "{" {
        let mut leaves = Vec::new();
        while tokens[0] != "}" {
            leaves.extend(read_tree(tokens, path.clone()));
            *tokens = tokens.strip_prefix(&[","]).unwrap_or(tokens);
        }
        tokens.split_off_first();
        return leaves;
    }
    if first != "self" || path.is_empty() {
        path.push(first.into());
    }
    let (name, rest) = match *tokens {
        ["∷", rest @ ..] => {
            *tokens = rest;
            return read_tree(tokens, path);
        }
        ["as", name, rest @ ..] => (name.to_string(), rest),
        rest => (path[path.len() - 1].clone(), rest),
    };
    *tokens = rest;
    vec![(name, path)]
}

/// One crate's files, by their module paths.
#[derive(Default)]
struct Modules(BTreeMap<Segments, Module>);

impl Modules {
    fn read(&mut self, folder: &Path, parent: &[String], faults: &mut Vec<String>) {
        let entries = entries(folder);
        if entries.iter().filter(|entry| entry.is_file()).count() > MOST_FILES {
            faults.push(format!("{} holds more than {MOST_FILES} files", folder.display()));
        }
        for entry in entries {
            let name = entry.file_stem().unwrap().to_str().unwrap();
            let mut path = parent.to_vec();
            path.extend((!matches!(name, "lib" | "main" | "mod")).then(|| name.to_owned()));
            if entry.is_dir() {
                self.read(&entry, &path, faults);
            } else if entry.extension().is_some_and(|extension| extension == "rs") {
                self.0.insert(path, Module::parse(&fs::read_to_string(&entry).unwrap()));
            }
        }
    }

    /// The file that defines `path`, through any re-exports, unless another crate does.
    fn resolve(&self, mut module: Segments, path: &[String]) -> Option<Segments> {
        for (depth, segment) in path.iter().enumerate() {
            let child = [&module[..], std::slice::from_ref(segment)].concat();
            let binding = self.0[&module].bindings.get(segment).filter(|to| to[0] != *segment);
            match (segment.as_str(), binding) {
                ("crate", _) => module.clear(),
                ("super", _) => drop(module.pop()),
                ("self", _) => {}
                _ if self.0.contains_key(&child) => module = child,
                (_, Some(to)) => return self.resolve(module, &[to, &path[depth + 1..]].concat()),
                _ => return (depth > 0).then_some(module),
            }
        }
        Some(module)
    }

    /// The shortest circle through each file that is in one.
    fn circles(&self) -> BTreeSet<String> {
        let imports = |from: &Segments| -> BTreeSet<Segments> {
            let needs = self.0[from].needs.iter();
            needs
                .filter_map(|path| self.resolve(from.clone(), path))
                .filter(|to| to != from)
                .collect()
        };
        let imports: BTreeMap<_, _> = self.0.keys().map(|from| (from, imports(from))).collect();
        let circle_through = |start: &Segments| {
            let (mut trails, mut next) = (vec![vec![start]], 0);
            while let Some(mut trail) = trails.get(next).cloned() {
                for to in &imports[trail[trail.len() - 1]] {
                    if to == start {
                        let least = (0..trail.len()).min_by_key(|&at| trail[at])?;
                        trail.rotate_left(least);
                        let names = trail.iter().chain(&trail[..1]).map(|path| path.join("/"));
                        return Some(Vec::from_iter(names).join(" → "));
                    }
                    if trails.iter().all(|known| known.last() != Some(&to)) {
                        trails.push([&trail[..], &[to]].concat());
                    }
                }
                next += 1;
            }
            None
        };
        self.0.keys().filter_map(circle_through).collect()
    }
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn folders_are_small_and_no_files_import_each_other() {
    let xtask = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut faults = Vec::new();
    for folder in entries(&xtask.with_file_name("crates")).into_iter().chain([xtask.into()]) {
        let name = folder.file_name().unwrap().to_str().unwrap();
        let mut modules = Modules::default();
        modules.read(&folder.join("src"), &[], &mut faults);
        faults.extend(modules.circles().iter().map(|circle| format!("{name}: {circle}")));
    }
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

#[test]
fn a_circle_is_found_through_re_exports_and_inline_paths() {
    let circles = |second: &str| {
        let root = "mod a; mod b; pub use a::{First as Renamed, Other}; pub use b::Second;";
        let files = [(None, root), (Some("a"), "use crate::{Second};"), (Some("b"), second)];
        let parse = |(name, text): (Option<&str>, _)| {
            (Vec::from_iter(name.map(String::from)), Module::parse(text))
        };
        Vec::from_iter(Modules(files.map(parse).into()).circles())
    };
    for second in ["use crate::Renamed;", "fn f() { super::a::g(); }", "use super::{a::{self}};"] {
        assert_eq!(circles(second), ["a → b → a"], "{second}");
    }
    assert!(circles("use std::fmt; // crate::Renamed").is_empty());
}
