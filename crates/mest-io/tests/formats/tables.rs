//! Text tables.

use mest_io::{Complex64, Dataset, Decimal, ReadOptions, Remedy, parse_number, read_bytes};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use crate::columns;

/// One table in many spellings. Each has the columns `a` and `b`.
pub const SPELLINGS: &[&str] = &[
    "a,b\n1234.5,-2\n3,4.25\n",
    "\u{feff}a,b\r\n1234.5,-2\r\n\r\n3,4.25",
    "a,b\r1234.5,-2\r  \r3,4.25\r",
    "a;b\n1234,5;-2\n3;4,25\n",
    "sep=;\na;b;\n1.234,5;−2;\n3;4,25;\n;;\n",
    "a;b\n1\u{a0}234,5;-2\n3;4,25\n",
    "a,b\n\"1,234.5\",-2\n3,4.25\n",
    "\"a\",\"b\"\n\"1234,5\",\"-2\"\n\"3\",\"4,25\"\n",
    "a\tb\n1234.5\t-2\n3\t4.25\n",
    "     a     b\n1.2345D+03 -2\n  3\t 4.25  \n",
    "a b\n1234,5 -2\n3 4,25\n",
    "a , b\n1234.5, -2\n3, +4.25\n",
    "a,b\n1234.5,-2,\n3,4.25,\n",
    "# a b\n1.2345e+03 -2\n# a remark\n3 4.25\n",
    "```csv\na,b\n1234.5,-2\n3,4.25\n```\n",
    "Survey of 2024\n\na,b\n1234.5,-2\n3,4.25\n\nSource: our own\n",
    "Survey,\n,\nRows,2\n\na,b\n1234.5,-2\n3,4.25\n",
    "Group,\na,b\nkg,m\n1234.5,-2\n3,4.25\n",
    ",a,b\n0,1234.5,-2\n1,3,4.25\n",
    "Unnamed: 0,a,b\n0,1234.5,-2\n1,3,4.25\n",
    "rownames,a,b\n7,1234.5,-2\n3,3,4.25\n",
    "\"a\" \"b\"\n\"1\" 1234.5 -2\n\"2\" 3 4.25\n",
    "a,b\n1,1234.5,-2\n2,3,4.25\n",
    "when,a,b\n31 Jan 2024,1234.5,-2\n1 Feb 2024,3,4.25\n",
    "Date,a,b\n45322,1234.5,-2\n45323,3,4.25\n",
    "a,patient_id,b\n1234.5,907,-2\n3,12,4.25\n",
    "site,a,b\nx,1234.5,-2\ny,3,4.25\nTotal,1237.5,2.25\n",
    "a,note,b\n1234.5,\"one, \"\"two\"\"\nthree\",-2\n3,5\" disk,4.25\n",
    "a,note,b\n1234.5,\"2B,-2\n3,\"x\",4.25\n",
    "a,empty,b\n1234.5,,-2\n3,NA,4.25\n",
];

fn table(text: &str) -> Dataset {
    read_bytes(text.into(), &ReadOptions::default())
        .unwrap_or_else(|error| panic!("{text:?}: {error}"))
}

fn values(dataset: &Dataset) -> String {
    format!("{:?}", dataset.array.to_vec::<f64>())
}

#[test]
fn every_spelling_gives_the_same_table() {
    for text in SPELLINGS {
        let dataset = table(text);
        assert_eq!(dataset.column_names, ["a", "b"], "{text:?}");
        assert_eq!(values(&dataset), "[1234.5, -2.0, 3.0, 4.25]", "{text:?}");
    }
}

#[test]
fn encodings() {
    let text = "température;durée\n1,5;2\n";
    let utf16 = || "\u{feff}".encode_utf16().chain(text.encode_utf16());
    for bytes in [
        utf16().flat_map(u16::to_le_bytes).collect(),
        utf16().flat_map(u16::to_be_bytes).collect(),
        text.chars().map(|c| c as u8).collect::<Vec<_>>(),
    ] {
        let dataset = read_bytes(bytes, &columns(&["Durée", "température"])).unwrap();
        assert_eq!(values(&dataset), "[2.0, 1.5]");
    }
}

#[test]
fn headers_that_are_absent_or_numbers() {
    for text in [
        "1.5,2\n3,4\n",
        "Title\n1.5 2\n3 4\n",
        "0,1\n1.5,2\n3,4\n",
        ",0,1\n0,1.5,2\n1,3,4\n",
        "x,1.5,2\ny,3,4\n",
        "sep=,\n,0,1,\n0,1.5,2,\n1,3,4,\n",
        "id,400,410\n7,1.5,2\n5,3,4\n",
    ] {
        assert_eq!(values(&table(text)), "[1.5, 2.0, 3.0, 4.0]", "{text:?}");
    }
    let spectra = format!("400,410,420\n{}", "0.1,0.3,0.2\n".repeat(9));
    let error = read_bytes(spectra.clone().into(), &ReadOptions::default()).unwrap_err();
    assert_eq!(error.remedy(), Some(Remedy::Header));
    for (header, rows) in [(true, 9), (false, 10)] {
        let options = crate::options(|o| o.header = Some(header));
        assert_eq!(read_bytes(spectra.clone().into(), &options).unwrap().array.rows(), rows);
    }
}

#[test]
fn missing_values_keep_their_rows() {
    let dataset = table("a,b\nNaN,NaN\n#N/A,1\n,\n2,n/a\n3,4\n");
    assert_eq!(values(&dataset), "[NaN, NaN, NaN, 1.0, NaN, NaN, 2.0, NaN, 3.0, 4.0]");
}

#[test]
fn labels_are_reported_and_kept() {
    let rows: String =
        (0..9).map(|i| format!("{},{}.5,k{i},{}\n", 1990 + i, i * i % 5, i % 4)).collect();
    let text = format!("n,a,kind,time\n{rows}");
    let dataset = table(&text);
    assert_eq!(dataset.column_names, ["a", "time"]);
    assert_eq!(
        dataset.notices,
        ["left out column \"n\" (row names)", "left out column \"kind\" (text)"]
    );
    let labels = dataset.row_names.unwrap();
    assert_eq!((labels.title(), labels.get(8), labels.get(9)), ("n", Some("1998"), None));
    let options = crate::with(columns(&["n"]), |o| o.aside = Some("time".into()));
    let chosen = read_bytes(text.into(), &options).unwrap();
    assert_eq!(chosen.array.to_vec::<f64>()[..2], [1990.0, 1991.0]);
    assert_eq!(chosen.aside.unwrap().to_vec::<f64>()[..2], [0.0, 1.0]);
}

#[test]
fn a_transposed_table_is_named_by_its_rows() {
    let options = crate::with(columns(&["y", "x"]), |o| o.variable_axis = Some(0));
    let dataset = read_bytes("x,1,2,5\ny,3,4,0\nz,0,1,1\n".into(), &options).unwrap();
    assert_eq!(values(&dataset), "[3.0, 1.0, 4.0, 2.0, 0.0, 5.0]");
}

#[test]
fn complex_numbers() {
    let expected = [
        Complex64::new(1.0, -2e-3),
        Complex64::new(0.0, 3.0),
        4.0.into(),
        Complex64::new(-5.0, 6.0),
    ];
    for text in [
        " (1.0e+00-2.0e-03j)  (0.0e+00+3.0e+00j)\n (4.0e+00+0.0e+00j)  (-5.0e+00+6.0e+00j)\n",
        ",0,1\n0,(1-0.002j),3j\n1,(4+0j),(-5+6j)\n",
        "1-0.002i,0+3i\n4,-5+6i\n",
        "  1.0000 - 0.0020i   0.0000 + 3.0000i\n  4.0000 + 0.0000i  -5.0000 + 6.0000i\n",
        "1-0,002i;3i\n4;-5+6i\n",
    ] {
        assert_eq!(table(text).array.to_vec::<Complex64>(), expected, "{text:?}");
    }
    assert_eq!(parse_number("(1+-2j)"), Some(Complex64::new(1.0, -2.0)));
}

#[test]
fn what_cannot_be_read_is_named() {
    for (text, cause) in [
        ("", "empty"),
        ("a,b\n", "no rows of numbers"),
        ("a,b\n1,2\n3,about 4\n5,6\n", "line 3, column \"b\": \"about 4\" is not a number"),
        ("a,b\r\n1,(2)\r\n3,4\r\n5,6\r\n", "line 2, column \"b\""),
        ("1,x2\n3,4\n5,6\n", "could be a row or the column names"),
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", "line 3 has 2 field(s)"),
        ("a,b\n1,2\n4,5,6\n6,7\n", "line 3 has 3 field(s)"),
        ("a;b\n1,234;2\n", "could be a decimal mark"),
        ("a;b\n1.234;2\n", "could be a decimal mark"),
        ("a,b\n1.5 kg,2\n3 kg,4\n", "\"1.5 kg\" is not a plain number"),
        ("a,b\n$15,2\n$3,4\n", "\"$15\" is not a plain number"),
        ("about 1.5,2,7\n3,4,1\n5,6,0\n", "could be a row or the column names"),
        ("a;b\n1,5;2,5\n1.5;3\n", "another decimal mark"),
        ("x\n1,5\n2,25\n", "could separate fields or be decimal marks"),
        ("\0\x01\x02", "no format"),
    ] {
        let error = read_bytes(text.into(), &ReadOptions::default()).unwrap_err();
        assert!(error.to_string().contains(cause), "{text:?}: {error}");
    }
    let options = crate::options(|o| o.decimal = Some(Decimal::Comma));
    assert_eq!(values(&read_bytes("a;b\n1,234;2\n".into(), &options).unwrap()), "[1.234, 2.0]");
}

#[test]
fn a_long_table_is_read_in_order_whatever_appears_late() {
    let rows = 60_000;
    let mut text = String::from("name,a,late\n");
    for row in 0..rows {
        let late = if row == rows - 1 { "2j" } else { "" };
        text += &format!("\"a row\nof two lines, number {row}\",{}.5,{late}\n", row * 7);
    }
    let dataset = table(&text);
    let values = dataset.array.to_vec::<Complex64>();
    assert!((0..rows).all(|row| values[2 * row].re == row as f64 * 7.0 + 0.5));
    assert_eq!(values[2 * rows - 1], Complex64::new(0.0, 2.0));
    assert!(dataset.row_names.unwrap().get(rows - 1).unwrap().ends_with("number 59999"));
}

#[test]
fn width_has_a_limit_and_costs_no_more_than_length() {
    let wide = format!("{}3\n", "1.5,".repeat(49_999)).repeat(3);
    assert_eq!(table(&wide).array.shape(), [3, 50_000]);
    let error = read_bytes(",".repeat(2 << 20).into(), &ReadOptions::default()).unwrap_err();
    assert!(error.to_string().contains("up to 1048576 columns"), "{error}");
}

#[test]
fn numbers_are_rounded_as_the_standard_library_rounds_them() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let fields: Vec<_> = (0..20_000)
        .map(|_| {
            let value = rng.random_range(-1.0..1.0) * 10_f64.powi(rng.random_range(-3..16));
            format!("{value:.*}", rng.random_range(0..18))
        })
        .collect();
    let expected: Vec<f64> = fields.iter().map(|field| field.parse().unwrap()).collect();
    for mark in [".", ","] {
        let rows: String =
            fields.iter().map(|field| format!("x;{}\n", field.replace('.', mark))).collect();
        assert!(table(&rows).array.to_vec::<f64>() == expected, "{mark}");
    }
}
