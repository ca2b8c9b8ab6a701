//! Lets the Python side time the Rust API on the very same data.

use std::path::PathBuf;

use anyhow::Result;
use ces_models::{Complex64, Scalar};
use mest_core::Control;
use mest_io::{Array, ReadOptions};

use super::clock::Workload;

#[derive(clap::Args)]
pub struct TimeFit {
    /// K × m, or problems × K × m
    file: PathBuf,
    /// As JSON
    estimator: String,
}

impl TimeFit {
    pub fn run(&self) -> Result<()> {
        let array = mest_io::read(&self.file, &ReadOptions::default())?.array;
        let time = if array.is_complex() { Self::time::<Complex64> } else { Self::time::<f64> };
        println!("{}", time(self, &array)?);
        Ok(())
    }

    fn time<T: Scalar + mest_io::Value>(&self, array: &Array) -> Result<f64> {
        let samples = array.row_shape().last().copied().unwrap_or(1);
        let workload = Workload::<T> { values: array.to_vec(), samples, dim: array.columns() };
        Ok(workload.time(&serde_json::from_str(&self.estimator)?, &Control::sequential())?.0)
    }
}
