//! `mest fit --window`: a fit for each pixel's window, streamed to a file.

use std::io;
use std::ops::ControlFlow;

use anyhow::{Result, anyhow};
use ces_models::Field;
use mest_core::{Estimator, Missing, Names, Notice, Omission};
use mest_detect::{DetectError, ScatterMap, ScatterMapper, Scene, Status};
use mest_io::{ArrayRef, Destination};
use serde::Serialize;

use crate::global_args::Global;
use crate::input::data::{FileScalar, Input, scene_of};
use crate::large_map::Map;
use crate::output::{self, counted, size};
use crate::progress::Progress;

#[derive(Serialize)]
struct Report<'a> {
    estimator: &'a Estimator,
    field: Field,
    shape: &'a [usize],
    dim: usize,
    window: &'a [usize],
    fitted: usize,
}

pub fn run<T: FileScalar>(
    input: &Input,
    mapper: &ScatterMapper,
    destination: &Destination,
    global: &Global,
) -> Result<()> {
    let (array, has_data) = (&input.dataset.array, input.has_data()?);
    let scene = scene_of::<T>(array, Missing::Drop)?;
    let scene = has_data.as_deref().into_iter().try_fold(scene, Scene::with_mask)?;
    let (shape, pixels, dim) = (array.row_shape(), array.rows(), array.columns());
    // An archive takes one array at a time, so the smaller ones wait.
    let folder = destination.path().parent();
    let (mut location, mut samples, mut status) = (
        Map::<T>::new(pixels * dim, folder)?,
        Map::new(pixels, folder)?,
        Map::new(pixels, folder)?,
    );
    let mut mapped = Ok(Vec::new());
    let saved = destination.write_npz_with(|npz| {
        npz.start::<T>("scatter", &[shape, &[dim, dim]].concat())?;
        let (mut filled, mut written) = (0, Ok(()));
        let mut receive = |strip: ScatterMap<T>| {
            location.write(filled * dim, &strip.location);
            samples.write(filled, &strip.samples);
            status.write(filled, &Vec::from_iter(strip.status.iter().map(|&own| own as u8)));
            (filled, written) = (filled + strip.status.len(), npz.extend(&strip.scatter));
            if written.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        };
        let found = Progress::new("fitting", Some(pixels))
            .run(|control| mapper.map_strips(&scene, control, &mut receive));
        written?;
        mapped = found;
        mapped.as_ref().map_err(|_| io::ErrorKind::Interrupted)?;
        npz.array("location", &ArrayRef::new(&[shape, &[dim]].concat(), &location))?;
        npz.array("samples_used", &ArrayRef::new(shape, &samples))?;
        npz.array("status", &ArrayRef::new(shape, &status))
    });
    let notices = mapped.map_err(|error| match error {
        DetectError::WindowTooSmall { .. } => {
            anyhow!("{error} (--window, --columns, --shrinkage auto)")
        }
        other => other.into(),
    })?;
    saved?;
    let masked = Notice::left_out_count(Omission::Masked, input.masked.len());
    output::notices(masked.into_iter().chain(notices), &Names { noun: "pixel", ..input.names() });
    let report = Report {
        estimator: &mapper.estimator,
        field: T::FIELD,
        shape,
        dim,
        window: &mapper.window[..shape.len()],
        fitted: status.iter().filter(|&&own| own == Status::Scored as u8).count(),
    };
    output::report(global, &report, |out| {
        writeln!(out, "estimator  {}", report.estimator.method)?;
        writeln!(
            out,
            "scene      {} pixels, {}, {}",
            size(shape),
            counted(dim, "variable"),
            T::FIELD
        )?;
        writeln!(out, "windows    {} of {}", report.fitted, size(report.window))
    })
}
