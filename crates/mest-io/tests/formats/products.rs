//! The formats behind features, in files from `make_product_fixtures.py`.

use std::fs;

use mest_io::{
    Cell, Complex64, Dataset, Destination, EnviImage, ErrorKind, ReadOptions, read, read_bytes,
    stack,
};

use crate::mutation::survives;
use crate::{fixture, options, variable};

const FILES: [(&str, Option<&str>); 13] = [
    ("plain.tif", None),
    ("tiles.tif", None),
    ("floats.tif", None),
    ("bits.tif", None),
    ("complex.tif", None),
    ("scaled.tif", None),
    ("classic.nc", None),
    ("four.nc", None),
    ("product.h5", Some("HH,HV,VV")),
    ("pandas.parquet", None),
    ("polars.parquet", None),
    ("book.xlsx", None),
    ("book.ods", None),
];

fn open(name: &str) -> Dataset {
    read(fixture(name), &ReadOptions::default()).unwrap()
}

/// Checks each value against its index. NaN is expected as `None`.
fn assert_values(
    dataset: &Dataset,
    shape: &[usize],
    expected: impl Fn(usize) -> Option<Complex64>,
) {
    assert_eq!(dataset.array.shape(), shape);
    for (at, value) in dataset.array.to_vec::<Complex64>().into_iter().enumerate() {
        assert_eq!(Some(value).filter(|own| !own.is_nan()), expected(at), "at {at}");
    }
}

fn wave(at: usize) -> Option<Complex64> {
    Some(Complex64::new(1.0, -2.0) * at as f64)
}

#[test]
fn every_layout_and_codec_of_a_tiff_gives_its_values() {
    for (name, first) in
        [("plain.tif", -100.0), ("tiles.tif", -100.0), ("floats.tif", -100.0), ("bits.tif", 0.0)]
    {
        let image = open(name);
        assert_values(&image, &[20, 35, 3], |at| Some((first + at as f64).into()));
        assert_eq!(image.map_info.locator().unwrap()(1.0, 2.0), [500_075.0, 3_999_955.0]);
        assert_eq!(image.map_info.coordinate_system().unwrap(), "urn:ogc:def:crs:EPSG::32633");
    }
    assert_values(&open("complex.tif"), &[20, 35, 3], wave);
}

#[test]
fn gdals_scales_names_and_masks_are_applied() {
    let scaled =
        |at: usize| (at as f64 - 100.0) * [1.0, 2.0, 4.0][at % 3] + [0.0, 0.0, 10.0][at % 3];
    let expected = |at: usize| (at != 1 && at / 3 != 5).then(|| scaled(at).into());
    let image = open("scaled.tif");
    assert_values(&image, &[20, 35, 3], expected);
    assert_eq!(image.column_names, ["r", "g", "b & c"]);
    let last = read(fixture("scaled.tif"), &crate::columns(&["3", "g"])).unwrap();
    assert_values(&last, &[20, 35, 2], |at| expected(at / 2 * 3 + 2 - at % 2));
}

#[test]
fn a_netcdf_grid_is_unpacked_with_its_bands_last() {
    for name in ["classic.nc", "four.nc"] {
        let cube = open(name);
        assert_values(&cube, &[20, 35, 3], |at| (at != 1).then(|| (0.5 * at as f64 + 7.0).into()));
        assert_eq!(cube.map_info.locator().unwrap()(2.0, 4.0), [11.0, 49.0]);
        let flags = read(fixture(name), &variable("flag")).unwrap();
        assert_eq!(flags.array.to_vec::<f64>(), [4.0, 5.0, 6.0]);
    }
}

#[test]
fn an_image_is_found_by_its_axes_in_any_order() {
    let cube = open("turned.nc");
    assert_values(&cube, &[4, 5, 3], |at| (at != 1).then(|| (0.5 * at as f64).into()));
    assert_eq!(cube.map_info.locator().unwrap()(1.0, 2.0), [20.0, 1.0]);
}

#[test]
fn a_world_file_places_a_plain_tiff() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("lerc.tif");
    fs::copy(fixture("lerc.tif"), &path).unwrap();
    fs::write(path.with_extension("tfw"), "30\n0\n0\n-30\n500015\n3999985\n").unwrap();
    let image = read(path, &ReadOptions::default()).unwrap();
    assert_values(&image, &[4, 5, 3], |at| Some((at as f64).into()));
    assert_eq!(image.map_info.locator().unwrap()(1.0, 2.0), [500_075.0, 3_999_955.0]);
}

#[test]
fn variables_and_files_stack_as_bands() {
    let product = read(fixture("product.h5"), &variable("/swath/HH,swath/HV,VV")).unwrap();
    assert_values(&product, &[4, 35, 3], wave);
    assert_eq!(product.column_names, ["HH", "HV", "VV"]);
    assert_eq!(
        read(fixture("product.h5"), &ReadOptions::default()).unwrap_err().kind(),
        ErrorKind::Ambiguous
    );

    let parts = |names: [&str; 2]| names.map(|name| (name.to_owned(), open(name))).to_vec();
    let chosen = stack(parts(["plain.tif", "bits.tif"]), &crate::columns(&["6", "1"])).unwrap();
    assert_values(&chosen, &[20, 35, 2], |at| {
        Some(((at / 2 * 3) as f64 + [2.0, -100.0][at % 2]).into())
    });
    let refusal = |names| stack(parts(names), &ReadOptions::default()).unwrap_err().to_string();
    assert!(refusal(["plain.tif", "four.nc"]).contains("EPSG:32633 and EPSG:4326"));
    assert!(refusal(["table.csv", "table.csv"]).contains("is a table"));
}

#[test]
fn parquet_and_workbooks_give_their_csvs_result() {
    let summary = |table: Dataset| {
        let (names, labels) = (table.row_names.unwrap(), table.labels.unwrap());
        let texts = [names, labels].map(|own| Vec::from_iter(own.iter().map(str::to_owned)));
        (format!("{:?}", table.array.to_vec::<f64>()), table.column_names, texts)
    };
    let by_site = options(|o| o.label = Some("site".into()));
    let expected = summary(read(fixture("table.csv"), &by_site).unwrap());
    assert_eq!(expected.1, ["x", "count", "price", "grade"]);
    for (name, _) in &FILES[9..] {
        assert_eq!(summary(read(fixture(name), &by_site).unwrap()), expected, "{name}");
    }
    assert!(
        read(fixture("book.xlsx"), &variable("Sums"))
            .unwrap_err()
            .to_string()
            .contains("\"Notes\", \"Data\"")
    );
}

#[test]
fn what_is_written_reads_back() {
    let (folder, source) = (tempfile::tempdir().unwrap(), open("four.nc"));
    let (values, map_info) = (Vec::from_iter((0..700).map(f64::from)), &source.map_info);
    let bands = &[("<a>", &values[..]), ("b", &values[..])];
    let image = EnviImage { lines: 20, samples: 35, bands, map_info, ignore_value: Some(3.0) };
    let to = |name: &str| Destination::new(folder.path().join(name), &[]).unwrap();
    to("a.tif").write_geotiff(&image).unwrap();
    to("b.img").write_envi(&image).unwrap();
    for name in ["a.tif", "b.img"] {
        let back = read(to(name).path(), &ReadOptions::default()).unwrap();
        assert_values(&back, &[20, 35, 2], |at| (at / 2 != 3).then(|| ((at / 2) as f64).into()));
        assert_eq!(back.column_names, ["<a>", "b"]);
        assert_eq!(back.map_info.locator().unwrap()(2.0, 4.0), [11.0, 49.0]);
        assert_eq!(back.map_info.coordinate_system(), map_info.coordinate_system());
    }

    let rows = [
        [Cell::Text("=a"), Cell::Missing, Complex64::new(1.0, -2.0).into()],
        [Cell::Text("b"), Cell::Count(4), Complex64::new(0.5, 1e-9).into()],
    ];
    to("c.parquet")
        .write_table(["name", "n", "z"], |table| rows.iter().try_for_each(|&row| table.row(row)))
        .unwrap();
    let back = read(to("c.parquet").path(), &ReadOptions::default()).unwrap();
    let expected =
        [None, Some(Complex64::new(1.0, -2.0)), Some(4.0.into()), Some(Complex64::new(0.5, 1e-9))];
    assert_values(&back, &[2, 2], |at| expected[at]);
    assert_eq!(back.row_names.unwrap().get(0), Some("=a"));
}

#[test]
fn a_long_parquet_column_goes_on_after_its_head() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("long.parquet");
    let value = |at: usize| (at % 7 != 3).then_some(0.25 * at as f64);
    let row =
        |row: usize| [2 * row, 2 * row + 1].map(|at| value(at).map_or(Cell::Missing, Cell::from));
    Destination::new(&path, &[])
        .unwrap()
        .write_table(["a", "b"], |table| (0..70_000).try_for_each(|at| table.row(row(at))))
        .unwrap();
    let back = read(&path, &ReadOptions::default()).unwrap();
    assert_values(&back, &[70_000, 2], |at| value(at).map(Complex64::from));
}

#[test]
fn a_truncated_file_is_refused_or_has_lost_nothing() {
    for (name, chosen) in FILES {
        let (bytes, options) =
            (fs::read(fixture(name)).unwrap(), chosen.map(variable).unwrap_or_default());
        let values = |length: usize| {
            read_bytes(bytes[..length].to_vec(), &options)
                .map(|own| format!("{:?}", own.array.to_vec::<Complex64>()))
        };
        let whole = values(bytes.len()).unwrap();
        for length in (0..bytes.len()).step_by(bytes.len() / 150) {
            assert!(values(length).ok().is_none_or(|own| own == whole), "{name} cut at {length}");
        }
    }
}

#[test]
fn a_chunk_that_claims_more_than_its_file_is_refused_unread() {
    let mut bytes = fs::read(fixture("product.h5")).unwrap();
    // The first key of a B-tree of chunks starts with its chunk's stored size.
    let node = bytes.windows(5).position(|own| own == b"TREE\x01").unwrap();
    bytes[node + 24..][..4].fill(0xf0);
    let error = read_bytes(bytes, &variable("swath/VV")).err().unwrap();
    assert!(error.to_string().contains("a chunk ends past the end"), "{error}");
}

#[test]
fn mutants_do_not_panic() {
    for (name, chosen) in FILES {
        let mut options = chosen.map(variable).unwrap_or_default();
        options.inflate_limit = 1 << 24;
        survives(&fs::read(fixture(name)).unwrap(), |bytes| read_bytes(bytes, &options));
    }
}
