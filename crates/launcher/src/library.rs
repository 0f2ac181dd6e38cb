//! The shared library that the launcher carries.

use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, PermissionsExt, symlink};
use std::path::Path;
use std::{fs, io};

use cltape_format::session::LIBRARY;
use twox_hash::XxHash3_128;

static BYTES: &[u8] = cltape_link::shared_library!();

/// The names of the exported functions lie within so many bytes of the start.
const SYMBOLS_END: usize = 64 << 10;

const PAGE: usize = 4096;

/// The folder, inside the one given to [`install`], for `LD_LIBRARY_PATH`.
pub const DROP_IN: &str = "drop-in";

/// A name that no other build or list of exports has. The linker's build id is in the first page.
pub(crate) fn identity(exports: &[String]) -> Option<String> {
    let start =
        BYTES.get(..PAGE).filter(|start| start.windows(8).any(|it| it == b"\x03\0\0\0GNU\0"))?;
    Some(format!("{:032x}", XxHash3_128::oneshot(&[start, exports.join(" ").as_bytes()].concat())))
}

/// Whether [`install`] has finished there, and no power cut has taken the end of the library since.
pub(crate) fn is_installed(folder: &Path) -> bool {
    let (mut end, at) = ([0; PAGE], BYTES.len() - PAGE);
    let file = fs::File::open(folder.join(DROP_IN).join("libOpenCL.so"));
    file.and_then(|file| file.read_exact_at(&mut end, at as u64)).is_ok() && end == BYTES[at..]
}

/// Writes the library into `folder`, which then serves as `OCL_ICD_VENDORS`. It has these
/// [`exports`](crate::exports), or those of a loader if there are none.
pub fn install(folder: &Path, exports: &[String]) -> io::Result<()> {
    let folder = std::path::absolute(folder)?;
    fs::create_dir_all(folder.join(DROP_IN))?;
    // A process that has loaded an older copy keeps that one.
    let mut file = tempfile::NamedTempFile::new_in(&folder)?;
    let (start, rest) = BYTES.split_at(BYTES.len().min(SYMBOLS_END));
    let mut start = start.to_vec();
    crate::exports::hide_others(&mut start, exports);
    [&start, rest].into_iter().try_for_each(|part| io::Write::write_all(&mut file, part))?;
    file.as_file().set_permissions(fs::Permissions::from_mode(0o755))?;
    file.persist(folder.join(LIBRARY))?;
    fs::write(
        folder.join("cltape.icd"),
        [folder.join(LIBRARY).as_os_str().as_bytes(), b"\n"].concat(),
    )?;
    for name in ["libOpenCL.so.1", "libOpenCL.so"] {
        match symlink(Path::new("..").join(LIBRARY), folder.join(DROP_IN).join(name)) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error),
            _ => {}
        }
    }
    Ok(())
}
