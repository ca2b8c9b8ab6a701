//! Runs a computation without the GIL: its threads, its progress, and Ctrl-C.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use mest_core::Control;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::convert::error::invalid;

/// How often Python gets to handle signals and to show progress.
const POLL: Duration = Duration::from_millis(50);
/// Multiply-adds in one pass over the data, below which waking threads costs more than it saves.
const THREADED_WORK: usize = 1 << 19;
const MAX_THREADS: usize = 1024;

/// How the caller wants a computation to run.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Job {
    n_jobs: Option<isize>,
    progress: Option<Py<PyAny>>,
}

/// How large a computation is.
#[derive(Clone, Copy)]
pub struct Extent {
    /// What `progress` counts to, if that is known.
    total: Option<usize>,
    threaded: bool,
}

impl Extent {
    /// Of unknown length, as calibration is.
    pub const OPEN: Self = Self { total: None, threaded: true };

    /// Of `rows` samples of `dim` variables.
    pub fn of_data(rows: usize, dim: usize) -> Self {
        let work = rows.saturating_mul(dim.saturating_mul(dim).saturating_add(16));
        Self { total: None, threaded: work >= THREADED_WORK }
    }

    pub fn counting_to(self, total: usize) -> Self {
        Self { total: Some(total), ..self }
    }
}

impl Job {
    /// Runs `work`. An exception from a signal handler or from `progress` cancels it, and is raised.
    pub fn run<R: Send>(
        &self,
        py: Python<'_>,
        extent: Extent,
        work: impl FnOnce(&Control) -> R + Send,
    ) -> PyResult<R> {
        let Self { n_jobs, progress } = self;
        if *n_jobs == Some(0) {
            return Err(invalid("n_jobs must not be 0: 1 is one thread, and -1 is all"));
        }
        let watch = Watch {
            progress: progress.as_ref(),
            total: extent.total,
            done: AtomicUsize::new(0),
            raised: OnceLock::new(),
        };
        let n_jobs = match n_jobs {
            _ if !extent.threaded => Some(1),
            None => py.import("mest._boundary.job")?.call_method0("default_jobs")?.extract()?,
            given => *given,
        };
        let result = if n_jobs != Some(1) {
            let pool = pool(py, n_jobs)?;
            py.detach(|| watch.in_pool(&pool, work))
        } else {
            py.detach(|| watch.on_this_thread(work))
        };
        if let Some(error) = watch.raised.into_inner() {
            return Err(error);
        }
        if let Some(progress) = progress {
            let done = extent.total.unwrap_or(watch.done.into_inner());
            progress.call1(py, (done, done))?;
        }
        Ok(result)
    }
}

struct Watch<'a> {
    progress: Option<&'a Py<PyAny>>,
    total: Option<usize>,
    done: AtomicUsize,
    raised: OnceLock<PyErr>,
}

impl Watch<'_> {
    fn on_this_thread<R>(&self, work: impl FnOnce(&Control) -> R) -> R {
        let (start, next_poll) = (Instant::now(), Mutex::new(POLL));
        let report = |finished| {
            let mut next_poll = next_poll.lock().unwrap_or_else(PoisonError::into_inner);
            if start.elapsed() >= *next_poll {
                self.poll();
                *next_poll = start.elapsed() + POLL;
            }
            self.count(finished)
        };
        work(&Control { progress: Some(&report), ..Control::sequential() })
    }

    /// Only the main thread sees signals, so the caller's stays out of the pool and polls.
    fn in_pool<R: Send>(&self, pool: &ThreadPool, work: impl FnOnce(&Control) -> R + Send) -> R {
        let (sender, receiver) = mpsc::channel();
        let result = pool.in_place_scope(|scope| {
            scope.spawn(move |_| {
                let report = |finished| self.count(finished);
                let result = work(&Control { progress: Some(&report), ..Control::default() });
                sender.send(result).ok();
            });
            loop {
                match receiver.recv_timeout(POLL) {
                    Err(RecvTimeoutError::Timeout) => self.poll(),
                    received => break received,
                }
            }
        });
        result.expect("the scope passes on a panic, and otherwise the result was sent")
    }

    fn count(&self, finished: usize) -> ControlFlow<()> {
        if finished > 0 && self.progress.is_some() {
            self.done.fetch_add(finished, Relaxed);
        }
        self.raised.get().map_or(ControlFlow::Continue(()), |_| ControlFlow::Break(()))
    }

    fn poll(&self) {
        let ask = |py: Python<'_>| {
            py.check_signals()?;
            let state = (self.done.load(Relaxed), self.total);
            self.progress.map_or(Ok(()), |progress| progress.call1(py, state).map(drop))
        };
        if self.raised.get().is_none()
            && let Some(Err(error)) = Python::try_attach(ask)
        {
            self.raised.set(error).ok();
        }
    }
}

/// The pool for `n_jobs`, which is kept from call to call.
///
/// Holding the GIL keeps `os.fork` from copying the lock while it is taken.
fn pool(_gil: Python<'_>, n_jobs: Option<isize>) -> PyResult<Arc<ThreadPool>> {
    struct Kept {
        process: u32,
        n_jobs: Option<isize>,
        pool: Arc<ThreadPool>,
    }
    static KEPT: Mutex<Option<Kept>> = Mutex::new(None);

    let process = std::process::id();
    let mut kept = KEPT.lock().unwrap_or_else(PoisonError::into_inner);
    // A forked child has none of its parent's threads, and dropping their pool would signal them.
    std::mem::forget(kept.take_if(|kept| kept.process != process));
    if let Some(kept) = kept.as_ref().filter(|kept| kept.n_jobs == n_jobs) {
        return Ok(Arc::clone(&kept.pool));
    }
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let threads = match n_jobs {
        // Zero is rayon's default: RAYON_NUM_THREADS, or else every core.
        None => 0,
        Some(all_but @ ..0) => (cores + 1).saturating_add_signed(all_but).max(1),
        Some(count) => count.unsigned_abs().min(MAX_THREADS),
    };
    let pool = ThreadPoolBuilder::new().num_threads(threads).build();
    let pool = Arc::new(pool.map_err(|error| PyRuntimeError::new_err(error.to_string()))?);
    *kept = Some(Kept { process, n_jobs, pool: Arc::clone(&pool) });
    Ok(pool)
}
