//! Replacing a file whole or not at all.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use atomic_write_file::AtomicWriteFile;
use flate2::Compression;
use flate2::write::GzEncoder;

use crate::text::has_extension;
use crate::{Error, Result};

/// Gives `fill` a new file, gzipped if `path` ends in `.gz`, and moves it to `path` once it is complete.
pub fn write_file(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let encode = |file: &mut File| {
        if !has_extension(path, "gz") {
            return fill(file);
        }
        let mut packed = GzEncoder::new(file, Compression::new(2));
        fill(&mut packed).and_then(|()| packed.try_finish())
    };
    let written = stage(path).and_then(|staged| match staged {
        Some(mut draft) => encode(draft.as_file_mut()).and_then(|()| draft.commit()),
        None => encode(&mut File::options().append(true).open(path)?),
    });
    written.map_err(|cause| Error::Write { path: path.into(), cause })
}

/// Fails now if [`write_file`] could not begin later, so that no long run is wasted.
pub fn check_writable(path: &Path) -> Result<()> {
    stage(path).map(drop).map_err(|cause| Error::Write { path: path.into(), cause })
}

/// A draft of the file; `None` for a pipe or a device, which cannot be replaced. On Linux a draft has no name until it
/// is complete, so a program that is stopped leaves none.
fn stage(path: &Path) -> io::Result<Option<AtomicWriteFile>> {
    let existing = fs::metadata(path).ok();
    match &existing {
        None if path.to_string_lossy().ends_with(std::path::is_separator) => {
            return Err(io::ErrorKind::IsADirectory.into());
        }
        Some(found) if found.is_dir() => return Err(io::ErrorKind::IsADirectory.into()),
        Some(found) if !found.is_file() || path.starts_with("/dev") && !path.starts_with("/dev/shm") => {
            return Ok(None);
        }
        _ => {}
    }
    // Follow a link, so that the file behind it is what gets replaced.
    AtomicWriteFile::open(fs::canonicalize(path).or_else(|_| std::path::absolute(path))?).map(Some)
}
