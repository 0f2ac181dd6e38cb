//! The `.icd` files, and the libraries that they name.

use std::ffi::OsString;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use cltape_abi::outbound::{VENDORS, is_icd_file, library_in};

use super::Diagnosis;

const INSTALL: &str = "install a driver: the GPU vendor's, or pocl-opencl-icd for the CPU";
const REINSTALL: &str = "install that driver again, or remove its .icd file";

/// The architectures that boards and workstations have, by their ELF machine numbers.
const MACHINES: [(u16, &str); 6] = [
    (3, "32-bit x86"),
    (21, "PowerPC"),
    (40, "32-bit ARM"),
    (62, "x86-64"),
    (183, "AArch64"),
    (243, "RISC-V"),
];

/// The libraries that a loader would try. Each comes with the file or variable that names it.
pub(super) fn registered(diagnosis: &mut Diagnosis) -> Vec<(String, OsString)> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
    let listed = variable("OCL_ICD_FILENAMES").unwrap_or_default();
    let listed = env::split_paths(&listed).filter(|library| !library.as_os_str().is_empty());
    let mut drivers: Vec<_> =
        listed.map(|library| ("OCL_ICD_FILENAMES".into(), library.into())).collect();

    let folder = PathBuf::from(variable("OPENCL_VENDOR_PATH").unwrap_or(VENDORS.into()));
    let named = variable("OCL_ICD_VENDORS").map_or(folder.clone(), PathBuf::from);
    let is_library = named.file_name().is_some_and(|name| name.to_string_lossy().contains(".so"));
    if is_icd_file(&named) {
        let file = Some(folder.join(&named)).filter(|file| file.exists()).unwrap_or(named);
        drivers.extend(read(diagnosis, &file));
    } else if is_library && !named.is_dir() {
        drivers.retain(|(_, library)| *library != named);
        drivers.push(("OCL_ICD_VENDORS".into(), named.into()));
    } else {
        let entries = fs::read_dir(&named).into_iter().flatten().flatten();
        let mut files: Vec<_> =
            entries.map(|entry| entry.path()).filter(|file| is_icd_file(file)).collect();
        files.sort();
        if files.is_empty() && drivers.is_empty() {
            let help = if named == Path::new(VENDORS) {
                INSTALL
            } else {
                "unset OCL_ICD_VENDORS and OPENCL_VENDOR_PATH, or put an .icd file there"
            };
            diagnosis.problem(
                format!(
                    "there is no .icd file in {}, so the loader knows of no driver",
                    named.display()
                ),
                help,
            );
        }
        drivers.extend(files.iter().filter_map(|file| read(diagnosis, file)));
    }
    drivers
}

fn read(diagnosis: &mut Diagnosis, file: &Path) -> Option<(String, OsString)> {
    let name = file.display().to_string();
    let content = match fs::read(file) {
        Ok(content) => content,
        Err(error) => {
            let cause =
                dead_link(file).unwrap_or_else(|| format!("cannot be read: {}", error.kind()));
            diagnosis.problem(format!("{name} {cause}"), REINSTALL);
            return None;
        }
    };
    let library = library_in(file).filter(|library| !library.is_empty());
    let first_line = content.split(|&byte| byte == b'\n').next().unwrap_or_default();
    match &library {
        None => diagnosis.problem(format!("{name} names no library on its first line"), REINSTALL),
        Some(library) if library.as_bytes() != first_line => diagnosis.problem(
            format!("{name} has a space or a Windows line end beside the name, which loaders take as part of it"),
            "leave nothing on the line but the library's name",
        ),
        Some(_) => {}
    }
    Some((name, library?))
}

fn dead_link(path: &Path) -> Option<String> {
    let target = fs::read_link(path).ok().filter(|_| !path.exists())?;
    Some(format!("is a dead link to {}", target.display()))
}

/// The end of a sentence about a library, and the next thing to try. `cause` is the dynamic
/// linker's, which says of a library for another architecture that there is no such file.
pub(super) fn why_unloadable(library: &Path, cause: &str) -> (String, String) {
    let found = candidates(library).into_iter().find(|path| path.symlink_metadata().is_ok());
    let is_about_it = cause.starts_with(&*library.to_string_lossy());
    let own = env::current_exe().and_then(|path| architecture(&path)).ok();
    let foreign = found
        .as_ref()
        .and_then(|path| architecture(path).ok())
        .filter(|its| Some(its) != own.as_ref());
    if let Some(link) = found.as_deref().and_then(dead_link) {
        (format!("which {link}"), REINSTALL.into())
    } else if let (Some(foreign), Some(own)) = (foreign, own) {
        (
            format!("which is built for {foreign}, and not for {own}"),
            format!("install the driver for {own}"),
        )
    } else if cause.contains("No such file") && is_about_it {
        (
            "which is missing".into(),
            format!("{REINSTALL}; or put the library's full path in that file"),
        )
    } else if let Some((needed, _)) =
        cause.split_once(": cannot open shared object file: No such file")
    {
        (
            format!("which needs {needed}, and that is missing"),
            format!("install {needed}, or add its folder to LD_LIBRARY_PATH"),
        )
    } else {
        (format!("which does not load: {cause}"), REINSTALL.into())
    }
}

/// Where a library may be.
fn candidates(library: &Path) -> Vec<PathBuf> {
    if library.components().count() > 1 {
        return vec![library.into()];
    }
    let mut folders: Vec<_> =
        env::split_paths(&env::var_os("LD_LIBRARY_PATH").unwrap_or_default()).collect();
    let of_architectures =
        fs::read_dir("/usr/lib").into_iter().flatten().flatten().map(|entry| entry.path());
    let (own, others): (Vec<_>, Vec<_>) = of_architectures
        .filter(|folder| folder.to_string_lossy().contains("-linux-"))
        .partition(|folder| folder.to_string_lossy().contains(env::consts::ARCH));
    folders.extend(own);
    folders.extend(["/usr/local/lib", "/usr/lib64", "/usr/lib", "/lib"].map(PathBuf::from));
    folders.into_iter().chain(others).map(|folder| folder.join(library)).collect()
}

fn architecture(file: &Path) -> io::Result<String> {
    let mut header = [0; 20];
    fs::File::open(file)?.read_exact(&mut header)?;
    if !header.starts_with(b"\x7fELF") {
        return Err(io::ErrorKind::InvalidData.into());
    }
    let machine = u16::from_le_bytes([header[18], header[19]]);
    let known = MACHINES.iter().find(|known| known.0 == machine);
    Ok(known.map_or_else(|| format!("ELF machine {machine}"), |known| known.1.into()))
}
