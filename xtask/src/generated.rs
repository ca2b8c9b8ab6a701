//! Files that a task generates and the repository keeps.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

pub struct Generated {
    /// Relative to the directory that it is published in.
    pub path: String,
    pub text: String,
}

/// Writes `files` under `directory` or, with `check`, fails if those there are different.
pub fn publish(directory: &Path, files: &[Generated], check: bool) -> Result<()> {
    let is_stale = |file: &&Generated| {
        !fs::read_to_string(directory.join(&file.path))
            .is_ok_and(|old| old.lines().eq(file.text.lines()))
    };
    let stale: Vec<&Generated> = files.iter().filter(is_stale).collect();
    let names: Vec<&str> = stale.iter().map(|file| file.path.as_str()).collect();
    ensure!(
        !check || stale.is_empty(),
        "stale in {}: {}. Run the task without --check",
        directory.display(),
        names.join(", ")
    );
    for file in stale {
        let path = directory.join(&file.path);
        fs::create_dir_all(path.parent().unwrap_or(directory))
            .and_then(|()| fs::write(&path, &file.text))
            .with_context(|| format!("cannot write {}", path.display()))?;
        eprintln!("wrote {}", path.display());
    }
    Ok(())
}

/// Puts `text` between `<!-- name -->` and `<!-- /name -->` in a page of docs/.
pub fn publish_section(page: &str, name: &str, text: &str) -> Result<()> {
    let docs = crate::repository::root().join("docs");
    let old = fs::read_to_string(docs.join(page)).with_context(|| format!("cannot read {page}"))?;
    let text = with_section(&old, name, text).with_context(|| format!("{page} lacks {name}"))?;
    publish(&docs, &[Generated { path: page.into(), text }], false)
}

fn with_section(page: &str, name: &str, text: &str) -> Option<String> {
    let (open, close) = (format!("<!-- {name} -->"), format!("<!-- /{name} -->"));
    let (before, rest) = page.split_once(&open)?;
    let (_, after) = rest.split_once(&close)?;
    Some(format!("{before}{open}\n{}\n{close}{after}", text.trim()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_section_replaces_only_itself() {
        let page = "a\n<!-- x -->\nold\n<!-- /x -->\nb";
        assert_eq!(with_section(page, "x", "new\n").unwrap(), page.replace("old", "new"));
        assert_eq!(with_section(page, "y", "new"), None);
    }

    #[test]
    fn checking_fails_on_a_missing_or_changed_file_and_writes_nothing() {
        let directory = tempfile::tempdir().unwrap();
        let publish = |text: &str, check| {
            publish(
                directory.path(),
                &[Generated { path: "a/b.md".into(), text: text.into() }],
                check,
            )
        };
        assert!(publish("old", true).is_err());
        publish("old", false).unwrap();
        assert!(publish("new", true).unwrap_err().to_string().contains("a/b.md"));
        publish("old", true).unwrap();
    }
}
