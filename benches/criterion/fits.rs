//! Fits and distances.

use criterion::{Criterion, Throughput};
use mest_core::{Amount, Complex64, Control, Estimator, Samples, Scalar, Stack, Target};
use mest_mahalanobis::NullLaw;

use crate::data::heavy_tailed;

const BATCH: usize = 256;

pub fn run(criterion: &mut Criterion) {
    in_field::<f64>(criterion);
    in_field::<Complex64>(criterion);
}

fn in_field<T: Scalar>(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group(format!("fit/{}", T::FIELD));
    let (tyler, control) = (Estimator::tyler().zero_mean(), Control::sequential());
    let others = [
        ("joint-tyler", Estimator::tyler()),
        ("huber", Estimator::huber(0.95).zero_mean()),
        ("student", Estimator::student(3.0).zero_mean()),
        ("student-auto", Estimator::student_auto()),
        ("shrunk-tyler", tyler.clone().with_shrinkage(Amount::Auto, Target::Identity)),
        ("mcd", Estimator::mcd()),
        ("mm", Estimator::mm()),
    ];

    group.throughput(Throughput::Elements(BATCH as u64));
    let batched = [("tyler", &tyler, 3, 25), ("tyler", &tyler, 10, 100)];
    for (name, estimator, dim, count) in
        batched.into_iter().chain(others.iter().map(|(name, other)| (*name, other, 10, 100)))
    {
        let values = heavy_tailed::<T>(BATCH * count, dim);
        let stack = Stack::new(&values, count, dim).unwrap();
        group.bench_function(format!("batch/{name}/{dim}x{count}"), |bencher| {
            bencher.iter(|| {
                estimator.map_batch(&stack, &control, |_, (), fit| fit.unwrap().iterations())
            });
        });
    }

    group.throughput(Throughput::Elements(1));
    for (dim, count) in [(10, 100), (10, 1000), (32, 512), (100, 20_000)] {
        let values = heavy_tailed::<T>(count, dim);
        let samples = Samples::new(&values, dim).unwrap();
        group.bench_function(format!("single/tyler/{dim}x{count}"), |bencher| {
            bencher.iter(|| tyler.fit_with(&samples, &control).unwrap());
        });
        let (mut fitter, law) =
            (tyler.refitter(dim, &control).unwrap(), NullLaw::chi_squared(T::FIELD, dim));
        group.bench_function(format!("real-time/tyler/{dim}x{count}"), |bencher| {
            bencher.iter(|| {
                let fit = fitter.fit(&samples).unwrap();
                law.p_value(fit.ellipsoid().squared_distance(&values[..dim]))
            });
        });
        let fit = tyler.fit(&samples).unwrap();
        group.bench_function(format!("distances/{dim}x{count}"), |bencher| {
            bencher.iter(|| fit.ellipsoid().squared_distances(&samples).unwrap());
        });
    }
}
