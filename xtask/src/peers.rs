//! The Python side of the comparisons, in an environment of its own under target/.

use std::env;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::repository::root;

const PIP: [&str; 4] = ["-m", "pip", "install", "--quiet"];

pub struct Peers {
    python: PathBuf,
    command: PathBuf,
}

impl Peers {
    /// Builds the Python package, which brings scikit-learn.
    pub fn install_package() -> Result<Self> {
        let command = env::current_exe()?.with_file_name("mest");
        let folder = command.with_file_name("peers");
        let python = folder.join(if cfg!(windows) { "Scripts/python.exe" } else { "bin/python" });
        if !python.exists() {
            let base = env::var_os("MEST_PYTHON").unwrap_or_else(|| "python3".into());
            output(Command::new(base).args(["-m", "venv"]).arg(&folder))?;
        }
        output(Command::new(&python).args(PIP).arg("."))?;
        Ok(Self { python, command })
    }

    /// Builds the command too, and installs all the peers.
    pub fn install() -> Result<Self> {
        let peers = Self::install_package()?;
        output(Command::new(&peers.python).args(PIP).args(["-r", "benches/peers/requirements.txt"]))
            .context("robustcov needs Python 3.12 or later: delete target/release/peers, and name one in MEST_PYTHON")?;
        // It pins an older statsmodels than the peer above, but its cellMCD runs with that.
        output(Command::new(&peers.python).args(PIP).args(["--no-deps", "robpy"]))?;
        output(Command::new(env!("CARGO")).args(["build", "--release", "--package", "mest-cli"]))?;
        Ok(peers)
    }

    /// One section's tables. Every library gets one thread.
    pub fn run(&self, section: &str) -> Result<String> {
        let one_thread = ["OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "POLARS_MAX"]
            .map(|name| (format!("{name}_THREADS"), "1"));
        output(
            Command::new(&self.python)
                .args(["-m", "peers", section])
                .envs(one_thread)
                .env_remove("OPENBLAS_CORETYPE")
                .env_remove("OPENBLAS_L2_SIZE")
                .env("PYTHONPATH", "benches")
                .env("MEST_COMMAND", &self.command)
                .env("MEST_XTASK", env::current_exe()?),
        )
    }
}

fn output(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = command.current_dir(root()).stderr(Stdio::inherit()).output();
    let output = output.with_context(|| format!("cannot run {program}"))?;
    ensure!(output.status.success(), "{program} failed");
    Ok(String::from_utf8(output.stdout)?)
}
