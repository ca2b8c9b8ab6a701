//! Stored numbers, with what their file says that they mean.

use std::sync::Arc;

use half::f16;
use num_complex::Complex64;

use super::bytes::Bytes;
use super::strided::Strided;
use crate::view::element::{NumberType, Value};
use crate::view::no_data_values;

/// From a stored value to the one that it stands for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Scale {
    pub gain: f64,
    pub offset: Complex64,
}

impl Scale {
    pub const NONE: Self = Self::new(1.0, 0.0);

    pub const fn new(gain: f64, offset: f64) -> Self {
        Self { gain, offset: Complex64::new(offset, 0.0) }
    }
}

#[derive(Clone)]
pub(super) struct Part {
    pub stored: Strided,
    /// As they are stored.
    nodata: Vec<f64>,
    /// None, one for all columns, or one for each.
    scales: Arc<[Scale]>,
    /// A byte for each row, which is zero if the row has no data.
    pub has_data: Option<Bytes>,
}

impl Part {
    pub fn new(stored: Strided) -> Self {
        Self { stored, nodata: Vec::new(), scales: Arc::default(), has_data: None }
    }

    pub fn add_nodata(&mut self, value: f64) {
        let rounded = match self.stored.element().number {
            NumberType::F16 => f16::from_f64(value).to_f64(),
            NumberType::F32 => f64::from(value as f32),
            _ => value,
        };
        self.nodata.extend(no_data_values(value, rounded));
    }

    pub fn set_scales(&mut self, scales: &[Scale]) {
        self.scales = match scales {
            _ if scales.iter().all(|&own| own == Scale::NONE) => Arc::default(),
            [first, others @ ..] if others.iter().all(|own| own == first) => [*first].into(),
            _ => scales.into(),
        };
    }

    /// Whether a value means the same in any row and column.
    pub fn is_uniform(&self) -> bool {
        self.scales.len() <= 1 && self.has_data.is_none()
    }

    pub fn select_columns(&self, columns: &[usize]) -> Self {
        let mut part = Self { stored: self.stored.select_columns(columns), ..self.clone() };
        if self.scales.len() > 1 {
            part.scales = columns.iter().map(|&column| self.scales[column]).collect();
        }
        part
    }

    pub fn as_slice<T: Value>(&self) -> Option<&[T]> {
        let is_plain = self.nodata.is_empty() && self.scales.is_empty() && self.has_data.is_none();
        self.stored.as_slice().filter(|_| is_plain)
    }

    pub fn read_rows<T: Value>(&self, first: usize, out: &mut [T]) {
        self.stored.read_rows(first, out);
        let (parts, dim): (&mut [f64], _) = (bytemuck::cast_slice_mut(out), self.stored.columns());
        if T::COMPLEX {
            self.interpret::<2>(first, parts.as_chunks_mut().0, dim);
        } else {
            self.interpret::<1>(first, parts.as_chunks_mut().0, dim);
        }
    }

    fn interpret<const PARTS: usize>(&self, first: usize, values: &mut [[f64; PARTS]], dim: usize) {
        for &nodata in &self.nodata {
            for value in values.iter_mut() {
                let is_nodata =
                    value[0] == nodata && value[1..].iter().all(|&x| x == 0.0 || x == nodata);
                value[0] = if is_nodata { f64::NAN } else { value[0] };
            }
        }
        let apply = |value: &mut [f64; PARTS], Scale { gain, offset }: Scale| {
            value
                .iter_mut()
                .zip([offset.re, offset.im])
                .for_each(|(x, offset)| *x = *x * gain + offset);
        };
        match self.scales[..] {
            [] => {}
            [scale] => values.iter_mut().for_each(|value| apply(value, scale)),
            _ => values.chunks_exact_mut(dim).for_each(|row| {
                row.iter_mut().zip(&*self.scales).for_each(|(value, &scale)| apply(value, scale));
            }),
        }
        if let Some(has_data) = &self.has_data {
            let rows = values.chunks_exact_mut(dim).zip(&has_data[first..]);
            rows.filter(|row| *row.1 == 0).for_each(|row| row.0.fill([f64::NAN; PARTS]));
        }
    }
}
