//! Running out of memory for numbers ends the command with an error, and not with an abort.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::io::{Write, stderr};

struct Reporting;

#[global_allocator]
static ALLOCATOR: Reporting = Reporting;

/// Plain bytes are how the libraries ask whether there is room, and they word their own refusal.
fn checked(block: *mut u8, size: usize, layout: Layout) -> *mut u8 {
    if block.is_null() && layout.align() > 1 {
        let megabytes = size.div_ceil(1_000_000);
        let _ = writeln!(
            stderr(),
            "error: out of memory: the job needs {megabytes} MB more than it can have"
        );
        mest_io::exit_without_unfinished_files(1);
    }
    block
}

// SAFETY: each method hands its arguments to the system's allocator, returns its answer, and does not unwind.
unsafe impl GlobalAlloc for Reporting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        checked(unsafe { System.alloc(layout) }, layout.size(), layout)
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        checked(unsafe { System.alloc_zeroed(layout) }, layout.size(), layout)
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        checked(unsafe { System.realloc(block, layout, size) }, size, layout)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { System.dealloc(block, layout) }
    }
}
