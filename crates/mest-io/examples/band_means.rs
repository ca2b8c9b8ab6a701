//! Prints the mean of each column or band of a file, holding one strip in memory at a time.

use mest_io::{Complex64, ReadOptions};

const STRIP_ROWS: usize = 1024;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args_os().nth(1).ok_or("usage: band_means FILE")?;
    let dataset = mest_io::read(path, &ReadOptions::default())?;
    let (rows, columns) = (dataset.array.rows(), dataset.array.columns());
    let mut sums = vec![Complex64::ZERO; columns];
    let mut strip = Vec::<Complex64>::new();
    for first in (0..rows).step_by(STRIP_ROWS) {
        strip.resize(STRIP_ROWS.min(rows - first) * columns, Complex64::ZERO);
        dataset.array.read_rows(first, &mut strip);
        for row in strip.chunks(columns) {
            sums.iter_mut().zip(row).for_each(|(sum, value)| *sum += value);
        }
    }
    for (column, sum) in sums.iter().enumerate() {
        println!("{}\t{}", dataset.column_name(column), sum / rows as f64);
    }
    Ok(())
}
