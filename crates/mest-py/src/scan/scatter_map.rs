//! A fit for each pixel's window.

use std::ops::ControlFlow;

use mest_core::Estimator;
use mest_detect::ScatterMapper;
use numpy::prelude::*;
use numpy::{PyArray1, PyArrayDyn};
use pyo3::prelude::*;

use super::chunk::Chunk;
use crate::convert::error::{from_detection, invalid};
use crate::convert::field::with_scalar;
use crate::convert::fields::{Fields, fields};
use crate::convert::options::Options;
use crate::findings::Notices;
use crate::job::{Extent, Job};

/// Fills `scatter`, and gives the other fields of Python's `ScatterMap` as flat arrays.
#[pyfunction]
pub fn scatter_map<'py>(
    scene: Chunk<'py>,
    scatter: &Bound<'py, PyAny>,
    window: [usize; 2],
    options: Options,
    keep_repeats: bool,
    job: Job,
) -> PyResult<Fields<'py>> {
    let (py, rows) = (scatter.py(), scene.rows()?);
    let (pixels, dim) = (rows[0].count(), rows[0].dim());
    let mut mapper = ScatterMapper::new(options.apply(Estimator::tyler())?, 1);
    (mapper.window, mapper.keeps_repeats) = (window, keep_repeats);
    with_scalar!(rows[0].field(), T => {
        let (scene, mut scatter) = (scene.scene::<T>(&rows)?, scatter.cast::<PyArrayDyn<T>>()?.try_readwrite()?);
        let mut rest = scatter.as_slice_mut()?;
        if rest.len() != pixels * dim * dim {
            return Err(invalid("the output has another size than the map"));
        }
        let (mut location, mut samples, mut status) = (Vec::new(), Vec::new(), Vec::new());
        let notices = job.run(py, Extent::OPEN.counting_to(pixels), |control| {
            mapper.map_strips(&scene, control, |strip| {
                let own = rest.split_off_mut(..strip.scatter.len()).expect("the size was checked");
                own.copy_from_slice(&strip.scatter);
                location.extend(strip.location);
                samples.extend(strip.samples);
                status.extend(strip.status.iter().map(|&own| own as u8));
                ControlFlow::Continue(())
            })
        })?;
        Ok(fields!(py, {
            notices: Notices::any(notices.map_err(from_detection)?),
            location: PyArray1::from_vec(py, location),
            samples_used: PyArray1::from_vec(py, samples),
            status: PyArray1::from_vec(py, status),
        }))
    })
}
