//! The Python side of the comparison, in an environment of its own under target/.

use std::env;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::repository::root;

pub struct Peers {
    python: PathBuf,
    command: PathBuf,
}

impl Peers {
    /// Builds the command and the Python package, and installs the peers.
    pub fn install() -> Result<Self> {
        let command = env::current_exe()?.with_file_name("mest");
        let folder = command.with_file_name("peers");
        let python = folder.join(if cfg!(windows) { "Scripts/python.exe" } else { "bin/python" });
        if !python.exists() {
            let base = env::var_os("MEST_PYTHON").unwrap_or_else(|| "python3".into());
            output(
                Command::new(&base).args(["-c", "import sys; exit(sys.version_info < (3, 12))"]),
            )
            .context("robustcov needs Python 3.12 or later: name one in MEST_PYTHON")?;
            output(Command::new(base).args(["-m", "venv"]).arg(&folder))?;
        }
        let install =
            ["-m", "pip", "install", "--quiet", "-r", "benches/peers/requirements.txt", "."];
        output(Command::new(&python).args(install))?;
        output(Command::new(env!("CARGO")).args(["build", "--release", "--package", "mest-cli"]))?;
        Ok(Self { python, command })
    }

    /// One section's tables. Every library gets one thread.
    pub fn run(&self, section: &str) -> Result<String> {
        let one_thread =
            ["OMP", "OPENBLAS", "MKL"].map(|name| (format!("{name}_NUM_THREADS"), "1"));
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
