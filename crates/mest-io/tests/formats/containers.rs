//! NumPy's and MATLAB's files.

use std::fs;

use mest_io::{Complex64, ErrorKind, ReadOptions, Remedy, read, read_bytes};

use crate::{columns, complex_cube, cube, fixture, variable};

#[test]
fn only_native_c_ordered_data_is_borrowed() {
    let array = read(fixture("c_order.npy"), &ReadOptions::default()).unwrap().array;
    assert_eq!((array.shape(), array.rows(), array.columns()), (&[2, 3, 4][..], 6, 4));
    assert_eq!(array.as_slice::<f64>().unwrap(), cube());
    assert!(array.as_slice::<Complex64>().is_none());
    assert!(array.select_columns(&[1, 0, 2, 3]).as_slice::<f64>().is_none());
    assert!(array.with_nodata(3.0).as_slice::<f64>().is_none());
    let fortran = read(fixture("fortran.npy"), &ReadOptions::default()).unwrap().array;
    assert!(fortran.as_slice::<Complex64>().is_none());
}

#[test]
fn any_range_of_rows_converts() {
    let array = read(fixture("fortran.npy"), &ReadOptions::default()).unwrap().array;
    for first in 0..6 {
        for end in first..=6 {
            let mut rows = vec![Complex64::ZERO; 4 * (end - first)];
            array.read_rows(first, &mut rows);
            assert_eq!(rows, complex_cube()[4 * first..4 * end]);
        }
    }
}

#[test]
fn every_numpy_type_in_both_byte_orders() {
    let values =
        |name: &str| read(fixture("types.npz"), &variable(name)).unwrap().array.to_vec::<f64>();
    for code in ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"] {
        assert_eq!(values(&format!("little_{code}")), cube(), "{code}");
        assert_eq!(values(&format!("big_{code}")), cube(), "{code}");
    }
    assert_eq!(values("halves"), [-0.5, 65504.0, 0.5f64.powi(24), f64::INFINITY]);
    assert_eq!(values("negative")[23], -23.0);
    let records = read(fixture("records.npy"), &ReadOptions::default()).unwrap_err();
    assert_eq!(records.kind(), ErrorKind::Unsupported);
}

#[test]
fn columns_and_axes_are_chosen() {
    let chosen = read(fixture("c_order.npy"), &columns(&["4", "1-2"])).unwrap();
    assert_eq!(chosen.column_names, ["4", "1", "2"]);
    assert_eq!(chosen.array.to_vec::<f64>()[..6], [3.0, 0.0, 1.0, 7.0, 4.0, 5.0]);
    let options = crate::options(|o| o.variable_axis = Some(1));
    let moved = read(fixture("c_order.npy"), &options).unwrap().array;
    assert_eq!(moved.shape(), [2, 4, 3]);
    assert_eq!(moved.to_vec::<f64>()[..6], [0.0, 4.0, 8.0, 1.0, 5.0, 9.0]);
    for wrong in [&["5"][..], &["0"], &["2", "1-3"], &["band"]] {
        assert_eq!(
            read(fixture("c_order.npy"), &columns(wrong)).unwrap_err().kind(),
            ErrorKind::Options
        );
    }
}

#[test]
fn every_matlab_version() {
    for name in ["v6.mat", "v7.mat", "v73.mat"] {
        let get = |options: &ReadOptions| read(fixture(name), options);
        let array = get(&variable("cube")).unwrap().array;
        assert_eq!((array.shape(), array.to_vec::<f64>()), (&[2, 3, 4][..], cube()), "{name}");
        assert_eq!(get(&variable("radar.iq")).unwrap().array.to_vec::<Complex64>(), complex_cube());
        let mask = get(&crate::options(|o| o.expected_len = Some(6))).unwrap();
        assert_eq!(mask.array.to_vec::<f64>(), [0.0, 0.0, 1.0, 1.0, 1.0, 1.0]);
        assert!(get(&variable("note")).unwrap_err().to_string().contains("(text)"));
        let ambiguous = get(&ReadOptions::default()).unwrap_err();
        assert_eq!(ambiguous.remedy(), Some(Remedy::Variable));
        assert!(ambiguous.to_string().contains("\"radar.iq\" (2 × 3 × 4)"), "{ambiguous}");
    }
}

#[test]
fn the_only_plausible_variable_is_taken() {
    let dataset = read(fixture("stored.npz"), &ReadOptions::default()).unwrap();
    assert_eq!(dataset.array.to_vec::<Complex64>(), complex_cube());
    assert!(dataset.notices[0].starts_with("read the variable \"cube\""));
}

#[test]
fn a_truncated_file_is_never_read_as_other_values() {
    for name in ["c_order.npy", "stored.npz", "v6.mat", "v7.mat", "v73.mat"] {
        let bytes = fs::read(fixture(name)).unwrap();
        let options = if name.ends_with("npy") { ReadOptions::default() } else { variable("cube") };
        let mut accepted = 0;
        for length in 130..bytes.len() {
            // A level 5 file that ends between two variables is a valid file.
            if let Ok(dataset) = read_bytes(bytes[..length].into(), &options) {
                assert_eq!(dataset.array.to_vec::<f64>(), cube(), "{name} cut at {length}");
                accepted += 1;
            }
        }
        assert!(accepted <= 4, "{name}: {accepted} truncations were accepted");
    }
}

#[test]
fn claims_are_checked_before_memory_is_taken() {
    for shape in ["(1000000000000, 1000)", "(18446744073709551615, 2)"] {
        let header = format!("{{'descr': '<f8', 'fortran_order': False, 'shape': {shape}}}");
        let file = [b"\x93NUMPY\x01\x00", &[header.len() as u8, 0][..], header.as_bytes()].concat();
        let error = read_bytes(file, &ReadOptions::default()).unwrap_err();
        assert!(error.to_string().contains("the header claims"), "{error}");
    }
    for (name, array) in [("types.npz", "big_f8"), ("v7.mat", "cube"), ("v73.mat", "cube")] {
        let error = read(fixture(name), &crate::with(variable(array), |o| o.inflate_limit = 40));
        assert_eq!(error.unwrap_err().kind(), ErrorKind::TooLarge, "{name}");
    }
}

#[test]
fn a_flipped_bit_in_an_archive_is_noticed() {
    let mut bytes = fs::read(fixture("stored.npz")).unwrap();
    bytes[400] ^= 1;
    assert_eq!(read_bytes(bytes, &variable("cube")).unwrap_err().kind(), ErrorKind::Malformed);
}
