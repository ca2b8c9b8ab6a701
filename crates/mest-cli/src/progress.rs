//! Progress on standard error. It shows only on a terminal.

use std::ops::ControlFlow;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use mest_core::Control;

/// A bar, or a spinner if the total is unknown. Dropping it clears its line.
pub struct Progress(ProgressBar);

impl Progress {
    pub fn new(label: &'static str, total: Option<usize>) -> Self {
        let (bar, template) = match total {
            Some(total) => {
                (ProgressBar::new(total as u64), "{msg} {wide_bar} {percent}%, {eta} left")
            }
            None => (ProgressBar::no_length(), "{msg} {spinner} {elapsed}"),
        };
        let style = ProgressStyle::with_template(template).expect("the templates are valid");
        Self(bar.with_style(style).with_message(label).with_finish(ProgressFinish::AndClear))
    }

    /// Counts `finished` more items, in the form that the libraries' callbacks take.
    pub fn advance(&self, finished: usize) -> ControlFlow<()> {
        self.0.inc(finished as u64);
        ControlFlow::Continue(())
    }

    /// Runs work that reports here, and then clears the line.
    pub fn run<R>(self, work: impl FnOnce(&Control) -> R) -> R {
        work(&Control { progress: Some(&|finished| self.advance(finished)), ..Control::default() })
    }
}
