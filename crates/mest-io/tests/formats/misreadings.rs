//! Files that are easily read as something else.

use std::fs;
use std::io::Write;
use std::path::PathBuf;

use mest_io::{Complex64, Dataset, Destination, EnviImage, MapInfo, ReadOptions, read, read_bytes};

use crate::options;

const HEADER: &str = "ENVI\nsamples = 2\nlines = 1\nbands = 2\ninterleave = bip\n";

struct Folder(tempfile::TempDir);

impl Folder {
    fn with(files: &[(&str, &[u8])]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, bytes)| fs::write(folder.path(name), bytes).unwrap());
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> Dataset {
        read(self.path(name), &ReadOptions::default()).unwrap()
    }
}

fn table(text: &str) -> Dataset {
    read_bytes(text.into(), &ReadOptions::default()).unwrap()
}

/// With `None` for a missing one.
fn values(dataset: &Dataset) -> Vec<Option<f64>> {
    dataset
        .array
        .to_vec::<f64>()
        .into_iter()
        .map(|own| Some(own).filter(|own| !own.is_nan()))
        .collect()
}

#[test]
fn a_line_with_the_tables_shape_is_a_row() {
    for text in [
        "name,a,b\npump,1.5,2\n#5 pump,3,4\n# a note, with, commas\nfan,5,6\n",
        "ticket,a,b\n#100,1.5,2\n#101,3,4\n#102,5,6\n",
        "% made by hand\nlabel a b\nx 1.5 2\n%y 3 4\n// see above\nz 5 6\n",
        "a,b\n1.5,2\n#7,8\n3,4\n5,6\n",
    ] {
        assert_eq!(table(text).array.to_vec::<f64>(), [1.5, 2.0, 3.0, 4.0, 5.0, 6.0], "{text}");
    }
    assert_eq!(values(&table("a,b\n1,2\n#NA,3\n4,5\n"))[2..4], [None, Some(3.0)]);
    for header in [None, Some(true)] {
        let visits =
            read_bytes("# of visits,age\n3,40\n1,52\n".into(), &options(|o| o.header = header))
                .unwrap();
        assert_eq!((visits.array.rows(), &visits.column_names[0][..]), (2, "# of visits"));
    }
}

#[test]
fn a_blank_line_in_one_column_is_a_missing_value() {
    for end in ["\n", "\r\n", "\r"] {
        let text = ["a", "", "1.5", "", "2.5", "", ""].join(end);
        assert_eq!(values(&table(&text)), [None, Some(1.5), None, Some(2.5)], "{end:?}");
        // Over several chunks.
        assert_eq!(table(&format!("1.5{end}{end}").repeat(500_000)).array.rows(), 999_999);
    }
}

#[test]
fn a_category_called_total_is_no_footer() {
    let rows = |name: &str, count: usize| format!("{name},1.5,2\n").repeat(count);
    let sorted = ["kind,a,b\n".into(), rows("alpha", 500), rows("total", 60)].concat();
    assert_eq!(table(&sorted).array.rows(), 560);
    for (label, is_row) in
        [("Mean", 0), ("All", 0), ("Sum 2024", 0), ("Sum:", 0), ("Sum Inc", 1), ("all3", 1)]
    {
        assert_eq!(
            table(&format!("{sorted}{label},1.5,2\n")).array.rows(),
            560 + is_row,
            "{label}"
        );
    }
}

#[test]
fn pandas_numbers_are_a_header() {
    let whole = String::from_iter(
        (0..10).map(|row| format!("{},{},{}\n", row % 3, row * 7 % 5 + 2, row % 4)),
    );
    let counts = String::from_iter((0..10).map(|row| format!("{}\n", row * row + 50)));
    for (text, rows) in [
        ("0\n0.5\n-1.25\n".into(), 2),
        (format!("0,1,2\n{whole}"), 10),
        (format!("0\n{counts}"), 10),
        (format!("0,1,2\n{whole}0,1,2\n"), 12),
        ("0\n0.5\n1\n".into(), 3),
    ] {
        assert_eq!(table(&text).array.rows(), rows, "{text}");
    }
}

#[test]
fn gzip_is_unpacked_and_other_formats_are_named() {
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed.write_all(b"a;b\n1,5;2\n").unwrap();
    let packed = packed.finish().unwrap();
    assert_eq!(
        read_bytes(packed.clone(), &ReadOptions::default()).unwrap().array.to_vec::<f64>(),
        [1.5, 2.0]
    );
    for (bytes, words) in [
        (&packed[..packed.len() - 3], "truncated"),
        (
            b"\0\0\0\x0cjP  \r\n\x87\n",
            "JPEG 2000, which is not read: convert it with `gdal_translate",
        ),
        (b"[\n {\"a\": 1}]", "JSON"),
    ] {
        let error = read_bytes(bytes.into(), &ReadOptions::default()).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn an_envi_header_scales_and_masks_its_data() {
    let header = format!(
        "{HEADER}data type = 4\ndata ignore value = -3.40282e+38\nreflectance scale factor = 10\n\
         data gain values = {{1,\n; the second\n2}}\ndata offset values = {{0, 10 ; both\n}}"
    );
    let data = [f32::MIN, 5.0, 20.0, 15.0].map(f32::to_le_bytes);
    let image =
        Folder::with(&[("a.hdr", header.as_bytes()), ("a.img", data.as_flattened())]).read("a.hdr");
    assert_eq!(values(&image), [None, Some(2.0), Some(2.0), Some(4.0)]);
    assert!(image.notices[0].contains("no byte order"));
}

#[test]
fn a_header_describes_only_its_own_data() {
    let (header, npy) =
        (format!("{HEADER}data type = 1"), fs::read(crate::fixture("c_order.npy")).unwrap());
    let folder = Folder::with(&[
        ("a.hdr", header.as_bytes()),
        ("a.img", b"1234"),
        ("a.dat", b"1 2\n3 4\n5 6\n"),
        ("a.cu8", &[0, 255, 127, 128]),
        ("a.bin", &npy),
    ]);
    for (name, shape) in [
        ("a.hdr", &[1, 2, 2][..]),
        ("a.img", &[1, 2, 2]),
        ("a.dat", &[3, 2]),
        ("a.bin", &[2, 3, 4]),
    ] {
        assert_eq!(folder.read(name).array.shape(), shape, "{name}");
    }
    let centred = [Complex64::new(-127.5, 127.5), Complex64::new(-0.5, 0.5)];
    assert_eq!(folder.read("a.cu8").array.to_vec::<Complex64>(), centred);
    assert!(Destination::new(folder.path("a.bsq"), &[]).unwrap_err().to_string().contains("a.img"));
}

#[test]
fn a_new_envi_file_is_not_shadowed_and_keeps_long_entries() {
    let points = Vec::from_iter((0..1600).map(|at| format!("{}.123456", at))).join(", ");
    let header = format!("{HEADER}data type = 1\ngeo points = {{{points}}}");
    let folder = Folder::with(&[("out.img.hdr", header.as_bytes()), ("out.img", b"1234")]);
    let map_info: &MapInfo = &folder.read("out.img").map_info;
    let image = EnviImage {
        lines: 2,
        samples: 2,
        bands: &[("a", &[1_u8, 2, 3, 4])],
        map_info,
        ignore_value: None,
    };
    Destination::new(folder.path("out.img"), &[]).unwrap().write_envi(&image).unwrap();
    let back = folder.read("out.img");
    assert_eq!((back.array.shape(), &back.map_info), (&[2, 2, 1][..], map_info));
    assert!(
        fs::read_to_string(folder.path("out.hdr")).unwrap().lines().all(|line| line.len() < 2000)
    );
}

#[test]
fn sigmf_offsets_gaps_and_extensions_count() {
    let recording = |extensions: &str| {
        let captures = r#"{"core:sample_start": 100, "core:global_index": 0, "core:header_bytes": 1},
            {"core:sample_start": 103, "core:global_index": 50}"#;
        let global = format!(
            r#""core:datatype": "ri8", "core:offset": 100, "core:extensions": [{extensions}]"#
        );
        let metadata = format!(r#"{{"global": {{{global}}}, "captures": [{captures}]}}"#);
        let folder = Folder::with(&[
            ("a.sigmf-meta", metadata.as_bytes()),
            ("a.sigmf-data", &[99, 1, 2, 3, 4, 5, 6, 7]),
        ]);
        read(folder.path("a.sigmf-meta"), &options(|o| o.block = Some(2)))
            .map(|own| own.array.to_vec::<f64>())
    };
    assert_eq!(
        recording(r#"{"name": "a", "optional": true}"#).unwrap(),
        [1.0, 2.0, 4.0, 5.0, 6.0, 7.0]
    );
    assert!(
        recording(r#"{"name": "packed", "optional": false}"#)
            .unwrap_err()
            .to_string()
            .contains("packed")
    );
}
