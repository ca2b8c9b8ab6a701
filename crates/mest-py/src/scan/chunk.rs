//! NumPy's arrays as a scene.

use mest_detect::Scene;
use numpy::prelude::*;
use numpy::{PyReadonlyArrayDyn, PyUntypedArray};
use pyo3::prelude::*;

use crate::convert::error::{from_detection, parsed};
use crate::convert::field::NumpyScalar;
use crate::convert::rows::Rows;

/// Whole rows of a scene.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Chunk<'py> {
    /// Rows × columns × bands.
    pub values: Bound<'py, PyUntypedArray>,
    /// For a change, the same rows on the dates after the first.
    later: Vec<Bound<'py, PyUntypedArray>>,
    has_data: Option<PyReadonlyArrayDyn<'py, bool>>,
    background: Option<PyReadonlyArrayDyn<'py, bool>>,
    labels: Option<PyReadonlyArrayDyn<'py, u32>>,
    missing: String,
}

impl Chunk<'_> {
    /// Those of each date.
    pub fn rows(&self) -> PyResult<Vec<Rows<'_>>> {
        [&self.values].into_iter().chain(&self.later).map(Rows::new).collect()
    }

    pub fn scene<'a, T: NumpyScalar>(&'a self, rows: &'a [Rows]) -> PyResult<Scene<'a, T>> {
        let columns = self.values.shape().get(1).copied().unwrap_or_default();
        let mask = self.has_data.as_ref().map(|mask| mask.as_slice()).transpose()?;
        let background = self.background.as_ref().map(|mask| mask.as_slice()).transpose()?;
        let labels = self.labels.as_ref().map(|labels| labels.as_slice()).transpose()?;
        let scene = match rows {
            [only] => {
                Scene::new(only.samples_of_fit()?.with_missing(parsed(&self.missing)?), columns)
            }
            dates => Scene::of_dates(
                dates.iter().map(Rows::samples_of_fit).collect::<PyResult<_>>()?,
                columns,
            ),
        };
        scene
            .and_then(|scene| mask.into_iter().try_fold(scene, Scene::with_mask))
            .and_then(|scene| background.into_iter().try_fold(scene, Scene::with_background))
            .and_then(|scene| labels.into_iter().try_fold(scene, Scene::with_labels))
            .map_err(from_detection)
    }
}

/// Gives `work` the scene of a chunk, if there is one.
pub fn with_scene<T: NumpyScalar, R>(
    chunk: Option<&Chunk>,
    work: impl FnOnce(Option<Scene<T>>) -> PyResult<R>,
) -> PyResult<R> {
    let rows = chunk.map(Chunk::rows).transpose()?;
    work(chunk.zip(rows.as_ref()).map(|(chunk, rows)| chunk.scene(rows)).transpose()?)
}
