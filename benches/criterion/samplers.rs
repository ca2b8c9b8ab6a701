//! Drawing samples.

use ces_models::rand::SeedableRng;
use ces_models::rand::rngs::ChaCha8Rng;
use ces_models::{Complex64, Law, Scalar};
use criterion::{Criterion, Throughput};

use crate::data::model;

pub fn run(criterion: &mut Criterion) {
    in_field::<f64>(criterion);
    in_field::<Complex64>(criterion);
}

fn in_field<T: Scalar>(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group(format!("sample/{}", T::FIELD));
    let (mut rng, mut values) = (ChaCha8Rng::seed_from_u64(0), vec![T::default(); 10 * 1000]);
    group.throughput(Throughput::Elements(1000));
    for law in [Law::Gaussian, Law::Student { nu: 3.0 }, Law::K { nu: 0.7 }] {
        let model = model::<T>(law, 10);
        group.bench_function(format!("{law}/10x1000"), |bencher| {
            bencher.iter(|| model.fill(&mut rng, &mut values))
        });
    }
}
