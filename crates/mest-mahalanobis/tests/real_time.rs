//! A real-time loop allocates nothing after its first block.
#![allow(unsafe_code, reason = "an allocator is unsafe to implement")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use ces_models::{Complex32, Complex64, Elliptical, Law, Scalar, Scatter, Widen};
use mest_core::{Control, Estimator, Refitter, Samples};
use mest_mahalanobis::{Accuracy, Calibrator, NullLaw, Setting, Tested};

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: the system's allocator does the work. Growing and zeroing go through `alloc`.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// It has no lifetime, and outlives its estimator.
struct Monitor<T> {
    fitter: Refitter<T>,
    law: NullLaw,
}

impl<T: Scalar> Monitor<T> {
    fn new(estimator: Estimator, dim: usize, samples: usize) -> Self {
        let control = Control::sequential();
        let setting = Setting::new(T::FIELD, dim, samples, &estimator, Law::Gaussian).unwrap();
        let calibrator = Calibrator::new(Accuracy::for_rate(0.01).with_budget(0.01));
        let law = calibrator.null_law(&setting, Tested::New, &control).unwrap();
        Self { fitter: estimator.refitter(dim, &control).unwrap(), law }
    }

    fn p_value(&mut self, block: &Samples<T>, row: &[T], is_warm: bool) -> f64 {
        let fit = if is_warm { self.fitter.refit(block) } else { self.fitter.fit(block) };
        self.law.p_value(fit.unwrap().ellipsoid().squared_distance(row))
    }
}

fn check<E: Widen>(dim: usize, samples: usize) {
    let mut stream = vec![E::Wide::default(); (samples + 20) * dim];
    let model = Elliptical::new(Law::Gaussian, Scatter::identity(dim)).unwrap();
    model.fill(&mut mest_sim::trial_rng(1, 0), &mut stream);
    let stream: Vec<E> = stream.into_iter().map(E::narrow).collect();
    let outlier = vec![E::Wide::from(30.0); dim];
    let forgetting: Vec<f64> =
        (0..samples).map(|row| (row as f64 / samples as f64).sqrt()).collect();
    let estimators = [
        Estimator::tyler(),
        Estimator::tyler().zero_mean(),
        Estimator::huber(0.9),
        Estimator::student(3.0),
        Estimator::scm(),
        Estimator::mcd(),
        Estimator::mm(),
    ];
    for estimator in estimators {
        for (is_warm, weights) in [(false, None), (true, None), (true, Some(&forgetting[..]))] {
            let mut monitor = Monitor::new(estimator.clone(), dim, samples);
            for (index, block) in stream.windows(samples * dim).step_by(dim).enumerate() {
                let before = ALLOCATIONS.get();
                let block = Samples::widening(block, dim).unwrap();
                let block = weights.into_iter().fold(block, Samples::with_weights);
                let p_value = monitor.p_value(&block, &outlier, is_warm);
                let allocated = ALLOCATIONS.get() > before;
                assert_eq!(allocated, index == 0, "{estimator:?}, block {index}, warm: {is_warm}");
                assert!(p_value < 1e-3, "{estimator:?}: {p_value}");
            }
        }
    }
}

#[test]
fn only_the_first_block_allocates() {
    check::<f64>(3, 40);
    check::<f32>(12, 2000);
    check::<Complex64>(8, 64);
    check::<Complex32>(4, 100);
}
