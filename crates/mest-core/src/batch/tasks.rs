//! The one way in which independent tasks are shared among threads.

use rayon::prelude::*;

use crate::Control;

/// Does `work` on each of the `tasks`, on rayon's current pool if `control` allows, and returns the
/// results in the tasks' order. A task may own the part of an output that it writes.
///
/// Each thread first makes its own state, such as a [`Fitter`](crate::Fitter), with `prepare`. That
/// gets the control for work within a task, which allows threads only to a task that is alone.
///
/// ```
/// use mest_core::{Control, FitError, run_tasks};
///
/// let mut output = [0; 5];
/// let parts = output.chunks_mut(2).enumerate();
/// run_tasks(parts, &Control::default(), |_| Ok(()), |(), (index, part)| Ok::<_, FitError>(part.fill(index)))?;
/// assert_eq!(output, [0, 0, 1, 1, 2]);
/// # Ok::<(), FitError>(())
/// ```
///
/// # Errors
/// One that `prepare` or `work` returns, which stops the other tasks.
pub fn run_tasks<'a, Task: Send, State, R: Send, E: Send>(
    tasks: impl IntoIterator<Item = Task>,
    control: &Control<'a>,
    prepare: impl Fn(&Control<'a>) -> Result<State, E> + Sync,
    work: impl Fn(&mut State, Task) -> Result<R, E> + Sync,
) -> Result<Vec<R>, E> {
    let tasks = Vec::from_iter(tasks);
    if !control.parallel || tasks.len() < 2 {
        let mut state = prepare(control)?;
        return tasks.into_iter().map(|task| work(&mut state, task)).collect();
    }
    let within_task = Control { parallel: false, ..*control };
    let run = |state: &mut Option<State>, task| match state {
        Some(state) => work(state, task),
        None => work(state.insert(prepare(&within_task)?), task),
    };
    tasks.into_par_iter().map_init(|| None, run).collect()
}
