//! What can be wrong with a capture. The caller adds the path.

use crate::VERSION;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("the file is empty; make a capture with `cltape record`")]
    Empty,
    #[error("this is a folder, not a capture; `cltape pack` turns a folder of raw files into one")]
    Folder,
    #[error(
        "this is not a cltape capture; make one with `cltape record`, or from RON with `cltape pack`"
    )]
    Foreign,
    #[error("the capture is still in Git LFS; fetch it with `git lfs pull`")]
    LfsPointer,
    #[error(
        "the capture has format version {0}, and this cltape reads up to {VERSION}; upgrade cltape"
    )]
    Newer(u32),
    #[error("the capture is damaged ({0}); copy it again in binary mode, or record it again")]
    Damaged(String),
    #[error("the capture is past a limit that no recording reaches ({0}); ask for another")]
    Limit(&'static str),
    #[error("{0}")]
    Text(String),
}
