//! Why a file could not be read or written.

use std::path::{Path, PathBuf};
use std::{fmt, io};

/// The result of reading or writing.
pub type Result<T> = std::result::Result<T, Error>;

/// What kind of fault an [`Error`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The operating system refused.
    Io(io::ErrorKind),
    /// The file is truncated, or breaks its format's rules.
    Malformed,
    /// The file may be valid, but holds nothing that can be read as numbers.
    Unsupported,
    /// The file can be read in more than one way.
    Ambiguous,
    /// A stated limit would be passed.
    TooLarge,
    /// The options do not suit the file.
    Options,
    /// Writing would replace an input.
    WouldOverwriteInput,
}

/// The field of [`ReadOptions`](crate::ReadOptions) that can resolve an [`Error`], for front ends
/// to name in their own terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each is named after its field")]
#[non_exhaustive]
pub enum Remedy {
    Columns,
    Variable,
    Header,
    Delimiter,
    Decimal,
    Raw,
    InflateLimit,
    /// None: the file is a saved result, which a front end takes by another option.
    Saved,
}

/// A failure, with the file and the cause in words.
#[derive(Debug, thiserror::Error)]
#[error("{}{message}", path.as_ref().map_or(String::new(), |path| format!("{}: ", path.display())))]
pub struct Error {
    kind: ErrorKind,
    message: String,
    path: Option<PathBuf>,
    remedy: Option<Remedy>,
}

impl Error {
    /// The kind of fault.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The option that can resolve it.
    pub fn remedy(&self) -> Option<Remedy> {
        self.remedy
    }

    pub(crate) fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self { kind, message: message.to_string(), path: None, remedy: None }
    }

    pub(crate) fn with_remedy(self, setting: Remedy) -> Self {
        Self { remedy: Some(setting), ..self }
    }

    /// Names the file, unless a more specific one is named already.
    pub(crate) fn in_file(self, path: &Path) -> Self {
        Self { path: self.path.or_else(|| Some(path.into())), ..self }
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::new(ErrorKind::Io(error.kind()), error)
    }
}

/// An [`Error`] of the named kind, with a formatted message.
macro_rules! fault {
    ($kind:ident, $($message:tt)+) => {
        $crate::error::Error::new($crate::error::ErrorKind::$kind, format_args!($($message)+))
    };
}
pub(crate) use fault;

/// What `read` gives. Other crates' readers may panic on a corrupt file of their `format`.
pub(crate) fn guarded<T>(format: &str, read: impl FnOnce() -> Result<T>) -> Result<T> {
    let caught = std::panic::catch_unwind(std::panic::AssertUnwindSafe(read));
    caught.unwrap_or_else(|_| Err(fault!(Malformed, "the {format} file is corrupt")))
}

/// Text from a file, made short and safe to show on a terminal.
pub(crate) fn quote(text: &str) -> String {
    match text.char_indices().nth(48) {
        Some((end, _)) => format!("{:?}…", &text[..end]),
        None => format!("{text:?}"),
    }
}

/// The first items, separated by commas, and how many more there are.
pub(crate) fn list(items: impl IntoIterator<Item = String>) -> String {
    let mut items = items.into_iter();
    let shown = items.by_ref().take(20).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}
