//! The shared library that the launcher carries.

use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::{fs, io};

use cltape_format::session::LIBRARY;

static BYTES: &[u8] = cltape_link::shared_library!();

/// The names of the exported functions lie within so many bytes of the start.
const SYMBOLS_END: usize = 64 << 10;

/// The folder, inside the one given to [`install`], for `LD_LIBRARY_PATH`.
pub const DROP_IN: &str = "drop-in";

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
