//! A scratch folder to run `mest` in.

use std::path::PathBuf;
use std::process::{Child, Command, Output, Stdio};

use ces_models::rand::{SeedableRng, rngs::ChaCha8Rng};
use ces_models::{Elliptical, Law, Scalar, Scatter};
use mest_io::{ArrayRef, Destination, Writable};
use serde_json::Value;

pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), contents).unwrap();
    }

    pub fn write_npy<T: Writable>(&self, name: &str, shape: &[usize], values: &[T]) {
        let destination = Destination::new(self.path(name), &[]).unwrap();
        destination.write_npy(&ArrayRef::new(shape, values)).unwrap();
    }

    /// The shape and the values of a saved array, or of an archive's `variable`.
    pub fn read<T: mest_io::Value>(&self, name: &str, variable: &str) -> (Vec<usize>, Vec<T>) {
        let mut options = mest_io::ReadOptions::default();
        options.variable = Some(variable.into());
        let array = mest_io::read(self.path(name), &options).unwrap().array;
        (array.shape().into(), array.to_vec())
    }

    /// `arguments` are split at spaces. `$DATA` stands for the folder of public data.
    pub fn command(&self, arguments: &str) -> Command {
        let data = arguments.contains("$DATA").then(public_data).unwrap_or_default();
        let data = data.to_string_lossy();
        let mut command = Command::new(env!("CARGO_BIN_EXE_mest"));
        command.args(arguments.split_whitespace().map(|argument| argument.replace("$DATA", &data)));
        command.current_dir(self.0.path());
        command
    }

    /// A run with a pipe for each of its streams.
    pub fn spawn(&self, arguments: &str) -> Child {
        let mut command = self.command(arguments);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    /// Standard output and standard error of a run that must succeed.
    pub fn run(&self, arguments: &str) -> (String, String) {
        self.finish(arguments, |code| code == 0)
    }

    /// The object that a run with `--json` prints.
    pub fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.run(&format!("{arguments} --json")).0).unwrap()
    }

    /// Standard error of a run that must fail, without a panic and without a result.
    pub fn failure(&self, arguments: &str) -> String {
        let (stdout, stderr) = self.finish(arguments, |code| code == 1 || code == 2);
        assert_eq!(stdout, "", "mest {arguments}");
        stderr
    }

    fn finish(&self, arguments: &str, expected: fn(i32) -> bool) -> (String, String) {
        let Output { status, stdout, stderr } = self.command(arguments).output().unwrap();
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(status.code().is_some_and(expected), "mest {arguments}: {status}\n{stderr}");
        (stdout, stderr)
    }
}

pub fn public_data() -> PathBuf {
    let folder = std::env::var_os("MEST_TEST_DATA").expect("MEST_TEST_DATA names the public data");
    std::fs::canonicalize(folder).unwrap()
}

/// Every number in a JSON value, in order.
pub fn numbers(value: &Value) -> Vec<f64> {
    match value {
        Value::Array(items) => items.iter().flat_map(numbers).collect(),
        _ => vec![value.as_f64().unwrap_or_else(|| panic!("{value} is no number"))],
    }
}

/// The largest difference is at most `tolerance` times the largest expected value.
#[track_caller]
pub fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    let size = expected.iter().fold(0.0, |size, value| value.abs().max(size));
    let close = found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance * size);
    assert!(close && found.len() == expected.len(), "{found:?} is not {expected:?}");
}

/// Independent Gaussian values.
pub fn noise<T: Scalar>(count: usize) -> Vec<T> {
    let mut values = vec![T::default(); count];
    Elliptical::new(Law::Gaussian, Scatter::identity(1))
        .unwrap()
        .fill(&mut ChaCha8Rng::seed_from_u64(1), &mut values);
    values
}
