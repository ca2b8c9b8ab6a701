//! Every way through a view's conversion, against finding each value by its strides.

use mest_io::{Axis, Complex64, Element, View};

/// The little-endian `i16` at each byte, so that any stride and alignment has values.
fn number(bytes: &[u8], at: isize) -> f64 {
    i16::from_le_bytes([bytes[at as usize], bytes[at as usize + 1]]).into()
}

#[test]
fn any_strides_give_the_values_that_they_point_at() {
    let bytes: Vec<u8> =
        (0..200_000_u32).map(|k| (k.wrapping_mul(2_654_435_761) >> 24) as u8).collect();
    let (element, origin) = (Element::from_numpy(b'i', 2, false).unwrap(), 100_001);
    let (height, width, bands) = (3, 300, 19);
    for strides in [
        [11_400, 38, 2],
        [12_000, 40, 2],
        [600, 2, 1800],
        [11_400, 2, 600],
        [2, 6, 1800],
        [-11_400, -38, -2],
        [0, 77, 3],
    ] {
        let axis = |len, index: usize| Axis { len, stride: strides[index] };
        let view =
            View::new(&bytes, origin, element, [axis(height, 0), axis(width, 1)], axis(bands, 2));
        let all = Vec::from_iter(0..bands);
        for (view, picked) in [(view.clone(), &all[..]), (view.with_columns(&[18, 2]), &[18, 2])] {
            let value = |row: usize, band: usize| {
                let steps = [row / width, row % width, band].into_iter().zip(strides);
                number(&bytes, steps.fold(origin as isize, |at, (k, step)| at + k as isize * step))
            };
            let rows = (5..890).flat_map(|row| picked.iter().map(move |&band| value(row, band)));
            let expected = Vec::from_iter(rows);
            let (mut real, mut complex) =
                (vec![0.0; expected.len()], vec![Complex64::I; expected.len()]);
            view.read_rows(5, &mut real);
            view.read_rows(5, &mut complex);
            assert!(real == expected, "{strides:?}");
            assert!(
                complex.into_iter().eq(expected.into_iter().map(Complex64::from)),
                "{strides:?}"
            );
        }
    }
}

#[test]
fn only_packed_aligned_native_values_are_a_slice() {
    let values = [1.0, 2.0, 3.0, 4.0, 5.0];
    let slice = |origin, swapped: bool, row_stride, column_stride| {
        let element = Element::from_numpy(b'f', 8, cfg!(target_endian = "big") != swapped).unwrap();
        let [rows, columns] = [row_stride, column_stride].map(|stride| Axis { len: 2, stride });
        View::new(bytemuck::cast_slice::<f64, u8>(&values), origin, element, [rows], columns)
            .as_slice::<f64>()
    };
    assert_eq!(slice(8, false, 16, 8), Some(&values[1..]));
    assert_eq!([slice(1, false, 16, 8), slice(0, true, 16, 8), slice(0, false, 8, 16)], [None; 3]);
}
