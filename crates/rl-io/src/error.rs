use std::path::{Path, PathBuf};

/// The result of reading or writing a file.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a file could not be read or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its variant and fields")]
pub enum Error {
    #[error("cannot read {path}: {cause}")]
    Read { path: PathBuf, cause: std::io::Error },

    #[error("cannot write {path}: {cause}")]
    Write { path: PathBuf, cause: std::io::Error },

    #[error("{path}, line {line}: {reason}")]
    Line { path: PathBuf, line: u64, reason: String },

    #[error("{path}: {reason}")]
    File { path: PathBuf, reason: String },

    #[error("{path}: {reason}")]
    Columns { path: PathBuf, reason: String },

    #[error(
        "the sheets {first} and {second} could both be meant; name one in that way, in place of the file"
    )]
    Sheets { first: PathBuf, second: PathBuf },

    #[error("{what} needs at least {gigabytes:.1} GB of memory, which is more than qstar may have here")]
    Memory { what: String, gigabytes: f64 },

    #[error("{path}: {cause}")]
    Content { path: PathBuf, cause: rl_core::Error },
}

impl Error {
    pub(crate) fn reading(path: &Path) -> impl Fn(std::io::Error) -> Self {
        |cause| Self::Read { path: path.into(), cause }
    }

    pub(crate) fn in_file(path: &Path, reason: impl ToString) -> Self {
        Self::File { path: path.into(), reason: reason.to_string() }
    }

    pub(crate) fn in_content(path: &Path) -> impl Fn(rl_core::Error) -> Self {
        |cause| Self::Content { path: path.into(), cause }
    }
}

/// Text from a file, made short and printable enough for a message.
pub(crate) fn quoted(text: impl AsRef<[u8]>) -> String {
    format!("`{}`", rl_core::Labels::shortened(&String::from_utf8_lossy(text.as_ref())))
}
