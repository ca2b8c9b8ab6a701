//! Seeded mutation of valid files: whatever the bytes, reading returns and does not panic.
//!
//! `MEST_MUTATIONS` sets the number of mutants of each file, for a longer run.

use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};

use mest_io::{Complex64, Dataset, ReadOptions, Result, read, read_bytes};
use rand::rngs::ChaCha8Rng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::{columns, fixture, rasters, signals, tables, variable};

const TOKENS: &[&[u8]] = &[
    b"\0\0\0\0",
    b"\xff\xff\xff\xff",
    b"\xff\xff\xff\x7f",
    b"\x0e\0\0\0",
    b"\x01",
    b"0",
    b"-",
    b"\"",
    b"18446744073709551615",
    b"4294967296",
    b"\n",
    b"\r",
    b",",
    b";",
    b" ",
    b"\t",
    b"#",
    b"{",
    b"}",
    b".",
    b" + 2i",
    b"j",
    b"NA",
    b"Total",
    "é".as_bytes(),
    "\u{a0}".as_bytes(),
];

fn mutate(original: &[u8], rng: &mut ChaCha8Rng) -> Vec<u8> {
    let mut bytes = original.to_vec();
    for _ in 0..rng.random_range(1..=4) {
        let at = rng.random_range(0..=bytes.len());
        let token = TOKENS.choose(rng).unwrap();
        let (removed, inserted) = match rng.random_range(0..6) {
            0 => (1, vec![rng.random()]),
            1 => (
                1,
                bytes
                    .get(at)
                    .map(|byte| byte ^ (1 << rng.random_range(0..8)))
                    .into_iter()
                    .collect(),
            ),
            2 => (token.len(), token.to_vec()),
            3 => (0, token.to_vec()),
            4 => (rng.random_range(1..=8), Vec::new()),
            _ => (0, bytes[rng.random_range(at.saturating_sub(24)..=at)..at].to_vec()),
        };
        bytes.splice(at..bytes.len().min(at + removed), inserted);
    }
    bytes
}

pub fn survives(original: &[u8], open: impl Fn(Vec<u8>) -> Result<Dataset>) {
    let count = std::env::var("MEST_MUTATIONS").map_or(300, |count| count.parse().unwrap());
    let mut rng = ChaCha8Rng::seed_from_u64(original.len() as u64);
    for _ in 0..count {
        let mutant = mutate(original, &mut rng);
        let read_all = || open(mutant.clone()).map(|dataset| dataset.array.to_vec::<Complex64>());
        assert!(catch_unwind(AssertUnwindSafe(read_all)).is_ok(), "{}", mutant.escape_ascii());
    }
}

#[test]
fn text_tables() {
    let transposed = crate::options(|o| (o.variable_axis, o.header) = (Some(0), Some(true)));
    let aside = crate::with(columns(&["1"]), |o| o.aside = Some("b".into()));
    for text in tables::SPELLINGS {
        for options in [&ReadOptions::default(), &transposed, &aside] {
            survives(text.as_bytes(), |bytes| read_bytes(bytes, options));
        }
    }
}

#[test]
fn containers() {
    let open = |name, options: ReadOptions| {
        survives(&fs::read(fixture(name)).unwrap(), |bytes| read_bytes(bytes, &options));
    };
    open("c_order.npy", ReadOptions::default());
    open("fortran.npy", columns(&["2"]));
    open("stored.npz", ReadOptions::default());
    open("types.npz", variable("big_i2"));
    for name in ["v6.mat", "v7.mat", "v73.mat"] {
        open(name, variable("cube"));
        open(name, variable("radar.iq"));
    }
}

#[test]
fn headers_beside_their_data() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a.img"), [7; 64]).unwrap();
    fs::write(folder.path().join("a.sigmf-data"), signals::DATA).unwrap();
    let envi = format!(
        "{}data type = 2\nbyte order = 1\ninterleave = bil\nheader offset = 4\nbbl = {{1,0,1,1}}\n\
         band names = {{a,b,c,d}}\ndata ignore value = 0",
        rasters::SHAPE
    );
    let files = [
        ("a.hdr", envi.as_bytes()),
        ("a.sigmf-meta", signals::METADATA.as_bytes()),
        ("a.sigmf", &signals::archive()),
    ];
    for (name, original) in files {
        let path = folder.path().join(name);
        survives(original, |bytes| {
            // Truncating an existing file waits for the disk on some file systems.
            fs::remove_file(&path).ok();
            fs::write(&path, bytes).unwrap();
            read(&path, &ReadOptions::default())
        });
    }
}
