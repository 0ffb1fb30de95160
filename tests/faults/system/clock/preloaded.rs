//! Stands in for libc's wall clock within Postgres, and adds the minutes in a file of one byte.
//!
//! libfaketime will not do: it shows signal handlers the true time, so Postgres's timeouts fire early or never.

use std::ffi::{c_int, c_void};
use std::fs::File;
use std::os::fd::AsRawFd;
use std::ptr;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicI8, Ordering};
use std::time::{SystemTime, UNIX_EPOCH};

pub const FILE_VARIABLE: &str = "CLOCK_MINUTES_FILE";
const PROT_READ: c_int = 1;
const MAP_SHARED: c_int = 1;

unsafe extern "C" {
    fn mmap(at: *mut c_void, bytes: usize, access: c_int, flags: c_int, file: c_int, offset: i64) -> *mut c_void;
}

/// The postmaster maps it, before any signal handler asks the time.
static MINUTES: LazyLock<&AtomicI8> = LazyLock::new(|| {
    let file = File::open(std::env::var_os(FILE_VARIABLE).unwrap()).unwrap();
    // SAFETY: it makes a new mapping.
    let byte = unsafe { mmap(ptr::null_mut(), 1, PROT_READ, MAP_SHARED, file.as_raw_fd(), 0) };
    assert_ne!(byte as isize, -1, "cannot map the clock's file");
    // SAFETY: it stays mapped, and a relaxed load of a byte works on memory that is read-only.
    unsafe { AtomicI8::from_ptr(byte.cast()) }
});

/// Seconds and microseconds, as in a `timeval` of 64-bit Linux.
fn now() -> [i64; 2] {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap();
    [now.as_secs() as i64 + 60 * i64::from(MINUTES.load(Ordering::Relaxed)), now.subsec_micros().into()]
}

#[cfg_attr(not(test), unsafe(no_mangle))]
extern "C" fn gettimeofday(answer: Option<&mut [i64; 2]>, _zone: *mut c_void) -> c_int {
    if let Some(answer) = answer {
        *answer = now();
    }
    0
}

#[cfg_attr(not(test), unsafe(no_mangle))]
extern "C" fn time(answer: Option<&mut i64>) -> i64 {
    let [seconds, _] = now();
    if let Some(answer) = answer {
        *answer = seconds;
    }
    seconds
}
