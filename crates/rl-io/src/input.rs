//! What a reader reads: a file, or the same data in memory.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ndarray::ArrayD;
use tempfile::NamedTempFile;

use crate::arrays::{Archive, read_npy};
use crate::{Error, Frame, Result, has_extension};

/// A file, or [`Data`] in memory under a name. Clones share the data.
///
/// ```
/// use rl_io::{Data, Graded, Input, Reader};
///
/// let cliff = rl_envs::cliff().model()?;
/// let zeros = Input::in_memory("the Q table", Data::Array(ndarray::ArrayD::zeros(vec![48, 4])));
/// assert!(matches!(Reader::default().q_table_or_policy(zeros, &cliff)?.table, Graded::Q(_)));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Input {
    name: PathBuf,
    storage: Storage,
}

/// The contents of a file, in memory.
#[derive(Clone, Debug, PartialEq)]
pub enum Data {
    /// As a table would hold.
    Frame(Frame),
    /// As an `.npy` file would hold.
    Array(ArrayD<f64>),
    /// As an `.npz` archive would hold.
    Arrays(Vec<(String, ArrayD<f64>)>),
}

#[derive(Clone, Debug)]
enum Storage {
    File,
    /// What came through a pipe.
    Spooled(Arc<NamedTempFile>),
    /// Two tables or more, whose rows follow one another.
    Parts(Arc<[Input]>),
    Frame(Arc<Frame>),
    Array(Arc<ArrayD<f64>>),
    Arrays(Arc<[(String, ArrayD<f64>)]>),
}

impl Input {
    /// The name stands for a path in errors, and has no effect on how the data are read.
    pub fn in_memory(name: &str, data: Data) -> Self {
        let storage = match data {
            Data::Frame(frame) => Storage::Frame(frame.into()),
            Data::Array(array) => Storage::Array(array.into()),
            Data::Arrays(arrays) => Storage::Arrays(arrays.into()),
        };
        Self { name: name.into(), storage }
    }

    /// Tables with the same columns, as one log. It goes by the name of the first.
    pub fn followed_by(self, others: impl IntoIterator<Item = Input>) -> Self {
        let name = self.name.clone();
        match Vec::from_iter([self].into_iter().chain(others)) {
            mut parts if parts.len() == 1 => parts.remove(0),
            parts => Self { name, storage: Storage::Parts(parts.into()) },
        }
    }

    /// Its first table, and those that follow it.
    pub(crate) fn parts(&self) -> (&Self, &[Self]) {
        match &self.storage {
            Storage::Parts(parts) => (&parts[0], &parts[1..]),
            _ => (self, &[]),
        }
    }

    /// The file's path, or the name of the data.
    pub fn name(&self) -> &Path {
        &self.name
    }

    /// Whether there is anything to read. Data in memory always exist.
    pub fn exists(&self) -> bool {
        !matches!(self.storage, Storage::File) || self.name.exists()
    }

    /// Whether it is an `.npz` file or [`Data::Arrays`].
    pub fn is_archive(&self) -> bool {
        matches!(self.storage, Storage::Arrays(_)) || self.is_file_of("npz")
    }

    /// The same input, in a form that can be opened more than once, as a pipe cannot. A folder becomes its Parquet files.
    pub(crate) fn rereadable(self) -> Result<Self> {
        let (first, others) = self.parts();
        let mut tables = Vec::new();
        for part in [first].into_iter().chain(others) {
            match part.storage {
                Storage::File if part.name.is_dir() => tables.extend(parquet_parts(&part.name)?),
                _ => tables.push(part.clone().spooled()?),
            }
        }
        if let Some(archive) = tables.iter().find(|table| tables.len() > 1 && table.is_archive()) {
            return Err(Error::in_file(
                &archive.name,
                "only tables can be joined into one log, and not arrays",
            ));
        }
        Ok(tables.remove(0).followed_by(tables))
    }

    fn spooled(self) -> Result<Self> {
        let is_pipe = self.name.metadata().is_ok_and(|found| !found.is_file());
        if !is_pipe || !matches!(self.storage, Storage::File) {
            return Ok(self);
        }
        let spool = || {
            let mut text = crate::text::open(&self.name).map_err(io::Error::other)?;
            let mut copy = NamedTempFile::new()?;
            // An endless device is no table, and must not fill the disk.
            let mut head = Vec::new();
            text.by_ref().take(1 << 16).read_to_end(&mut head)?;
            let rest = text.take(if head.contains(&0) { 0 } else { u64::MAX });
            io::copy(&mut head.chain(rest), &mut copy).map(|_| copy)
        };
        let copy = spool().map_err(Error::reading(&self.name))?;
        Ok(Self { storage: Storage::Spooled(copy.into()), ..self })
    }

    /// A file's bytes as UTF-8.
    pub(crate) fn text(&self) -> Result<impl Read + Send + use<>> {
        let path = if let Storage::Spooled(copy) = &self.storage { copy.path() } else { &self.name };
        crate::text::open(path)
    }

    fn is_file_of(&self, extension: &str) -> bool {
        matches!(self.storage, Storage::File) && has_extension(&self.name, extension)
    }

    /// The array, if it is an `.npy` file or [`Data::Array`].
    pub(crate) fn array(&self) -> Result<Option<ArrayD<f64>>> {
        match &self.storage {
            Storage::Array(array) => Ok(Some(array.view().to_owned())),
            _ => self.is_file_of("npy").then(|| read_npy(&self.name)).transpose(),
        }
    }

    pub(crate) fn archive(&self) -> Result<Archive> {
        match &self.storage {
            Storage::File => Archive::open(&self.name),
            Storage::Arrays(arrays) => Ok(Archive::in_memory(arrays.clone())),
            _ => Err(Error::in_file(&self.name, "it must be a set of named arrays")),
        }
    }

    /// The table in memory, or `None` if it is to be read from the file.
    pub(crate) fn frame(&self) -> Result<Option<Arc<Frame>>> {
        match &self.storage {
            Storage::File | Storage::Spooled(_) => Ok(None),
            Storage::Frame(frame) => Ok(Some(frame.clone())),
            _ => Err(Error::in_file(&self.name, "it must be a table with named columns, not arrays")),
        }
    }
}

/// The Parquet files of a folder, with `part-2` before `part-10`.
fn parquet_parts(folder: &Path) -> Result<Vec<Input>> {
    let entries = folder.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = entries.map_err(Error::reading(folder))?;
    // Writers keep their own records under such names.
    paths.retain(|path| !path.file_name().unwrap_or_default().to_string_lossy().starts_with(['.', '_']));
    if paths.is_empty() || paths.iter().any(|path| path.is_dir() || !has_extension(path, "parquet")) {
        return Err(Error::in_file(
            folder,
            "a folder must hold Parquet files and nothing else; name the files instead",
        ));
    }
    paths.sort_by_key(|path| (path.as_os_str().len(), path.clone()));
    Ok(paths.into_iter().map(Input::from).collect())
}

impl From<PathBuf> for Input {
    fn from(path: PathBuf) -> Self {
        Self { name: path, storage: Storage::File }
    }
}

impl<P: AsRef<Path> + ?Sized> From<&P> for Input {
    fn from(path: &P) -> Self {
        path.as_ref().to_path_buf().into()
    }
}

impl From<&Input> for Input {
    fn from(input: &Input) -> Self {
        input.clone()
    }
}
