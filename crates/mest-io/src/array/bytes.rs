//! Shared, read-only bytes: a mapped file, or memory taken within a limit.

use std::fs::File;
use std::io::Read;
use std::ops::{Deref, Range};
use std::path::Path;
use std::sync::Arc;

use bytemuck::Pod;

use crate::error::{Remedy, Result, fault};

/// No deflate stream expands by more than this factor.
pub(crate) const MAX_DEFLATE_RATIO: u64 = 1032;

#[derive(Clone)]
pub(crate) struct Bytes {
    owner: Arc<dyn AsRef<[u8]> + Send + Sync>,
    range: Range<usize>,
}

struct Values<T>(Vec<T>);

impl<T: Pod> AsRef<[u8]> for Values<T> {
    fn as_ref(&self) -> &[u8] {
        bytemuck::cast_slice(&self.0)
    }
}

impl Bytes {
    pub fn new(owner: impl AsRef<[u8]> + Send + Sync + 'static) -> Self {
        Self { range: 0..owner.as_ref().len(), owner: Arc::new(owner) }
    }

    pub fn of_values<T: Pod + Send + Sync>(values: Vec<T>) -> Self {
        Self::new(Values(values))
    }

    /// Maps a file, or reads a pipe of up to `limit` bytes.
    pub fn open(path: &Path, limit: u64) -> Result<Self> {
        let open = || match File::open(path)? {
            file if file.metadata()?.is_file() => Self::map(&file),
            pipe => Self::take(pipe, limit),
        };
        open().map_err(|error: crate::Error| error.in_file(path))
    }

    pub fn map(file: &File) -> Result<Self> {
        // SAFETY: the map is only read, and any bytes are valid numbers. Another process that changes
        // the file meanwhile is outside our control, as `read` documents.
        #[allow(unsafe_code)]
        Ok(Self::new(unsafe { memmap2::Mmap::map(file) }?))
    }

    pub fn copy(mut file: &File) -> Result<Self> {
        let mut bytes = with_room(usize::try_from(file.metadata()?.len()).unwrap_or(usize::MAX))?;
        file.read_to_end(&mut bytes)?;
        Ok(Self::new(bytes))
    }

    /// Reads a stream of up to `limit` bytes.
    pub fn take(stream: impl Read, limit: u64) -> Result<Self> {
        let mut bytes = Vec::new();
        stream.take(limit.saturating_add(1)).read_to_end(&mut bytes)?;
        check_limit(bytes.len() as u64, limit)?;
        Ok(Self::new(bytes))
    }

    /// The `length` bytes from `start`, which a header has claimed to be there.
    pub fn part(&self, start: usize, length: usize) -> Result<Self> {
        let held = self.len().saturating_sub(start);
        if start > self.len() || length > held {
            return Err(fault!(
                Malformed,
                "truncated or corrupt: the header claims {length} bytes from byte {start}, \
                 and there are {held}"
            ));
        }
        let start = self.range.start + start;
        Ok(Self { owner: self.owner.clone(), range: start..start + length })
    }

    pub fn after(&self, start: usize) -> Result<Self> {
        self.part(start, self.len().saturating_sub(start))
    }

    /// Inflates a stream of `packed` bytes that claims to hold `claimed`.
    pub fn inflate(mut stream: impl Read, packed: usize, claimed: u64, limit: u64) -> Result<Self> {
        if claimed / MAX_DEFLATE_RATIO > packed as u64 {
            return Err(fault!(
                Malformed,
                "corrupt: {packed} compressed bytes cannot hold the {claimed} that are claimed"
            ));
        }
        check_limit(claimed, limit)?;
        let mut bytes = with_room(usize::try_from(claimed).unwrap_or(usize::MAX))?;
        stream.by_ref().take(claimed).read_to_end(&mut bytes).map_err(corrupt_stream)?;
        // Reaching the end is what verifies the stream's checksum.
        if stream.read(&mut [0]).map_err(corrupt_stream)? != 0 {
            return Err(fault!(
                Malformed,
                "corrupt: data inflates past its stated {claimed} bytes"
            ));
        }
        Ok(Self::new(bytes))
    }
}

/// An empty vector with room for so many values.
pub(crate) fn with_room<T>(count: usize) -> Result<Vec<T>> {
    let (mut values, size) = (Vec::new(), count.saturating_mul(size_of::<T>()));
    values
        .try_reserve_exact(count)
        .map_err(|_| fault!(TooLarge, "there is no memory for {size} bytes"))?;
    ask_for_huge_pages(&values);
    Ok(values)
}

/// Faulting in small pages takes as long as filling them.
pub(crate) fn ask_for_huge_pages<T>(values: &Vec<T>) {
    const HUGE_PAGE: usize = 2 << 20;
    let (start, size) = (values.as_ptr().cast::<u8>(), values.capacity() * size_of::<T>());
    #[cfg(target_os = "linux")]
    if size > 2 * HUGE_PAGE {
        let skipped = start.align_offset(HUGE_PAGE);
        let (first, length) =
            (start.wrapping_add(skipped), (size - skipped) / HUGE_PAGE * HUGE_PAGE);
        // SAFETY: the range is the vector's, and this advice leaves its contents alone.
        #[allow(unsafe_code)]
        unsafe {
            libc::madvise(first.cast_mut().cast(), length, libc::MADV_HUGEPAGE)
        };
    }
    #[cfg(not(target_os = "linux"))]
    let _ = (start, size, HUGE_PAGE);
}

pub(crate) fn corrupt_stream(error: impl std::fmt::Display) -> crate::Error {
    fault!(Malformed, "truncated or corrupt compressed data ({error})")
}

pub(crate) fn check_limit(size: u64, limit: u64) -> Result<()> {
    if size > limit {
        return Err(fault!(TooLarge, "the data takes {size} bytes, past the limit of {limit}")
            .with_remedy(Remedy::InflateLimit));
    }
    Ok(())
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &(*self.owner).as_ref()[self.range.clone()]
    }
}

impl AsRef<[u8]> for Bytes {
    fn as_ref(&self) -> &[u8] {
        self
    }
}
