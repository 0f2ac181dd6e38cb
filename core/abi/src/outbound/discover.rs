//! Finding the drivers that a loader would find.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

/// Where drivers register themselves.
pub const VENDORS: &str = "/etc/OpenCL/vendors";

/// The libraries that this process's environment names, in the order that a loader takes them.
pub fn installed_drivers() -> Vec<OsString> {
    let mut found = drivers(&|name| env::var_os(name).filter(|value| !value.is_empty()));
    if found.is_empty() && cfg!(target_os = "android") {
        found.extend(android_driver(Path::new("/")));
    }
    found
}

/// Android has no loader, and each vendor has its own name for the driver.
fn android_driver(root: &Path) -> Option<OsString> {
    const PARTITIONS: [&str; 3] = ["vendor", "system/vendor", "system"];
    const NAMES: [&str; 5] = [
        "libOpenCL.so",
        "libOpenCL-pixel.so",
        "egl/libGLES_mali.so",
        "libGLES_mali.so",
        "libPVROCL.so",
    ];
    let folder = if usize::BITS == 64 { "lib64" } else { "lib" };
    let places = NAMES
        .iter()
        .flat_map(|name| PARTITIONS.map(|partition| root.join(partition).join(folder).join(name)));
    places.into_iter().find(|place| place.exists()).map(PathBuf::into_os_string)
}

/// ocl-icd and the Khronos loader read different variables, and this follows both.
fn drivers(variable: &dyn Fn(&str) -> Option<OsString>) -> Vec<OsString> {
    let mut found: Vec<OsString> = Vec::new();
    if let Some(names) = variable("OCL_ICD_FILENAMES") {
        found.extend(env::split_paths(&names).map(PathBuf::into_os_string));
    }
    let folder = PathBuf::from(variable("OPENCL_VENDOR_PATH").unwrap_or(VENDORS.into()));
    let named = variable("OCL_ICD_VENDORS").map_or(folder.clone(), PathBuf::from);
    if named.is_dir() {
        found.extend(registered(&named));
    } else if is_icd_file(&named) {
        found.extend(library_in(&folder.join(&named)).or_else(|| library_in(&named)));
    } else if named != folder {
        found.push(named.into());
    }
    found.retain(|library| !library.is_empty());
    found
}

/// The libraries that a folder's `.icd` files name. Loaders take them unsorted.
pub fn registered(folder: &Path) -> Vec<OsString> {
    let files = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    files.filter(|file| is_icd_file(file)).filter_map(|file| library_in(&file)).collect()
}

pub fn is_icd_file(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "icd")
}

/// The library that an `.icd` file names.
pub fn library_in(file: &Path) -> Option<OsString> {
    let content = fs::read(file).ok()?;
    let line = content.split(|&byte| byte == b'\n').next()?;
    Some(OsStr::from_bytes(line.trim_ascii()).to_owned())
}

#[cfg(test)]
mod tests {
    use super::{android_driver, drivers};

    #[test]
    fn finds_mali_on_android() {
        let root = tempfile::tempdir().unwrap();
        assert_eq!(android_driver(root.path()), None);
        let folder =
            root.path().join(if usize::BITS == 64 { "vendor/lib64/egl" } else { "vendor/lib/egl" });
        std::fs::create_dir_all(&folder).unwrap();
        std::fs::write(folder.join("libGLES_mali.so"), "").unwrap();
        assert_eq!(android_driver(root.path()), Some(folder.join("libGLES_mali.so").into()));
    }

    #[test]
    fn follows_the_variables_of_both_loaders() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("a.icd"), "liba.so\r\n").unwrap();
        std::fs::write(folder.path().join("notes.txt"), "libb.so\n").unwrap();
        let path = folder.path().to_str().unwrap();
        let check = |variables: &[(&str, &str)], expected: &[&str]| {
            let get = |name: &str| variables.iter().find(|v| v.0 == name).map(|v| v.1.into());
            assert_eq!(drivers(&get), expected, "{variables:?}");
        };
        check(&[("OCL_ICD_VENDORS", path)], &["liba.so"]);
        check(&[("OPENCL_VENDOR_PATH", path)], &["liba.so"]);
        check(&[("OCL_ICD_VENDORS", &format!("{path}/a.icd"))], &["liba.so"]);
        check(&[("OCL_ICD_VENDORS", "a.icd"), ("OPENCL_VENDOR_PATH", path)], &["liba.so"]);
        check(&[("OCL_ICD_VENDORS", "libc.so")], &["libc.so"]);
        check(&[("OPENCL_VENDOR_PATH", "/nonexistent")], &[]);
        check(
            &[("OCL_ICD_VENDORS", path), ("OCL_ICD_FILENAMES", "libx.so::liby.so")],
            &["libx.so", "liby.so", "liba.so"],
        );
    }
}
