//! A signal that ends the command first removes the files that it was writing.
#![allow(unsafe_code)]

/// As shells report Ctrl-C.
const INTERRUPTED: i32 = 130;

/// Signals that were ignored, as one is under nohup or in the background, stay so.
pub fn handle() -> Result<(), ctrlc::Error> {
    // SAFETY: ignoring a signal runs no code.
    #[cfg(unix)]
    let ignore = |signal: &i32| unsafe { libc::signal(*signal, libc::SIG_IGN) } == libc::SIG_IGN;
    #[cfg(unix)]
    let ignored =
        Vec::from_iter([libc::SIGINT, libc::SIGTERM, libc::SIGHUP].into_iter().filter(ignore));
    ctrlc::set_handler(|| mest_io::exit_without_unfinished_files(INTERRUPTED))?;
    #[cfg(unix)]
    for signal in &ignored {
        ignore(signal);
    }
    Ok(())
}
