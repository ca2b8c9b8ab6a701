//! Writers, and the guard on inputs.

use std::{fs, io};

use mest_io::{ArrayRef, Cell, Complex64, Destination, EnviImage, ErrorKind, ReadOptions, read};

use crate::{complex_cube, cube, fixture, variable};

#[test]
fn numpy_files_hold_what_numpy_writes() {
    let folder = tempfile::tempdir().unwrap();
    let (cube, complex) = (cube(), complex_cube());
    let npy = Destination::new(folder.path().join("a.npy"), &[]).unwrap();
    npy.write_npy(&ArrayRef::new(&[2, 3, 4], &cube)).unwrap();
    let (ours, numpys) = (fs::read(npy.path()).unwrap(), fs::read(fixture("c_order.npy")).unwrap());
    assert_eq!((&ours[..10], &ours[127..]), (&numpys[..10], &numpys[127..]));
    assert_eq!(read(npy.path(), &ReadOptions::default()).unwrap().array.shape(), [2, 3, 4]);

    let npz = Destination::new(folder.path().join("a.npz"), &[]).unwrap();
    npz.write_npz(&[("x", ArrayRef::new(&[24], &cube)), ("z", ArrayRef::new(&[6, 4], &complex))])
        .unwrap();
    assert_eq!(read(npz.path(), &variable("x")).unwrap().array.as_slice(), Some(&cube[..]));
    assert_eq!(read(npz.path(), &variable("z")).unwrap().array.as_slice(), Some(&complex[..]));
}

#[test]
fn csv_reads_back_and_holds_no_formula() {
    let folder = tempfile::tempdir().unwrap();
    let csv = Destination::new(folder.path().join("a.csv"), &[]).unwrap();
    let z = Complex64::new(-0.1, -1e-300);
    csv.write_csv(|out| {
        out.row(["=1+1", "b,c", "z"])?;
        out.row([Cell::Text("@x"), Cell::Real(0.1 + 0.2), Cell::Complex(z)])?;
        out.row([Cell::Text("y"), Cell::Real(f64::NAN), Cell::Complex(z.conj())])
    })
    .unwrap();
    assert_eq!(
        fs::read_to_string(csv.path()).unwrap(),
        "'=1+1,\"b,c\",z\n'@x,0.30000000000000004,(-0.1-1e-300j)\ny,,(-0.1+1e-300j)\n"
    );
    let values = read(csv.path(), &ReadOptions::default()).unwrap().array.to_vec::<Complex64>();
    assert_eq!([values[0], values[1], values[3]], [(0.1 + 0.2).into(), z, z.conj()]);
}

#[test]
fn envi_keeps_the_map_and_spares_the_inputs_header() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    let map = "map info = {UTM, 1, 1,\n440720, 3751320, 60, 60, 11, North}";
    let header = format!("{}data type = 1\ninterleave = bip\n{map}", crate::rasters::SHAPE);
    fs::write(path("scene.hdr"), header).unwrap();
    fs::write(path("scene.dat"), [0; 24]).unwrap();
    let input = read(path("scene.dat"), &ReadOptions::default()).unwrap();
    fs::hard_link(path("scene.dat"), path("link.npy")).unwrap();
    for name in ["scene.dat", "scene.hdr", "scene.img", "./scene.bsq", "link.npy"] {
        let error = Destination::new(path(name), &input.sources).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::WouldOverwriteInput, "{name}");
    }

    let values = cube();
    let bands = [("a}\nlines = 9", &values[..6]), ("b", &values[6..12])];
    let image = EnviImage {
        lines: 2,
        samples: 3,
        bands: &bands,
        map_info: &input.map_info,
        ignore_value: Some(1.0),
    };
    Destination::new(path("score.img"), &input.sources).unwrap().write_envi(&image).unwrap();
    let output = read(path("score.hdr"), &ReadOptions::default()).unwrap();
    assert_eq!(output.array.shape(), [2, 3, 2]);
    assert_eq!(format!("{:?}", &output.array.to_vec::<f64>()[..4]), "[0.0, 6.0, NaN, 7.0]");
    let entries: Vec<_> = output.map_info.entries().collect();
    assert_eq!(entries, [("map info", "{UTM, 1, 1, 440720, 3751320, 60, 60, 11, North}")]);
}

#[test]
fn a_failed_write_leaves_what_was_there() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.svg");
    fs::write(&path, "before").unwrap();
    let failed = Destination::new(&path, &[]).unwrap().write_with(|out| {
        out.write_all(&[0; 1 << 17])?;
        Err(io::Error::other("interrupted"))
    });
    assert!(failed.is_err());
    assert_eq!(fs::read_to_string(&path).unwrap(), "before");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}
