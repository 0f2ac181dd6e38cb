//! Finding the drivers that a loader would find.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use memchr::memmem;

/// Where drivers register themselves.
pub const VENDORS: &str = "/etc/OpenCL/vendors";

/// Gives the value of an environment variable, unless that is empty.
type Variables<'a> = &'a dyn Fn(&str) -> Option<OsString>;

/// The libraries that any loader might find in this process's environment.
pub fn installed_drivers() -> Vec<OsString> {
    let mut found = Loader::default().installed_drivers();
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

/// How an ICD loader finds drivers. The default does all that any common loader does.
#[derive(Clone, Debug, PartialEq)]
pub struct Loader {
    /// It reads `OPENCL_VENDOR_PATH`, and takes a file or a library for `OCL_ICD_VENDORS`.
    pub is_ocl_icd: bool,
    /// It reads `OCL_ICD_FILENAMES`, as the Khronos loader and a recent ocl-icd do.
    pub reads_filenames: bool,
    /// Where drivers register themselves. conda's loader has a folder of its own.
    vendors: PathBuf,
    /// Its own folder, if it looks there for a library that is given by name.
    origin: Option<PathBuf>,
    /// Its own folder, if it reads the `.icd` files there too, as the loader in pyopencl's wheel does.
    bundled: Option<PathBuf>,
}

impl Default for Loader {
    fn default() -> Loader {
        let vendors = VENDORS.into();
        Loader { is_ocl_icd: true, reads_filenames: true, vendors, origin: None, bundled: None }
    }
}

impl Loader {
    /// Tells the rules from the strings in a library, and runs none of it. `None` if it is no loader.
    pub fn read(file: &Path) -> Option<Loader> {
        let bytes = fs::read(file).ok()?;
        let has = |text: &str| memmem::find(&bytes, text.as_bytes()).is_some();
        let vendors = ["/OpenCL/vendors\0", "/OpenCL/vendors/\0"].iter().find_map(|end| {
            let before = &bytes[..memmem::find(&bytes, end.as_bytes())? + end.len() - 1];
            let folder = Path::new(OsStr::from_bytes(before.rsplit(|&byte| byte == 0).next()?));
            folder.is_absolute().then(|| folder.to_owned())
        });
        let own_folder = |mark| file.parent().filter(|_| has(mark)).map(Path::to_owned);
        has("OCL_ICD_VENDORS").then(|| Loader {
            is_ocl_icd: has("OPENCL_VENDOR_PATH"),
            reads_filenames: has("OCL_ICD_FILENAMES"),
            vendors: vendors.unwrap_or(VENDORS.into()),
            origin: own_folder("$ORIGIN").or(own_folder("PYOPENCL_HOME")),
            bundled: own_folder("PYOPENCL_HOME"),
        })
    }

    pub fn installed_drivers(&self) -> Vec<OsString> {
        self.drivers(&|name| env::var_os(name).filter(|value| !value.is_empty()))
    }

    /// The libraries that it loads under these variables, in its order.
    pub fn drivers(&self, variable: Variables) -> Vec<OsString> {
        let names = variable("OCL_ICD_FILENAMES").filter(|_| self.reads_filenames);
        let mut found: Vec<OsString> =
            names.iter().flat_map(env::split_paths).map(Into::into).collect();
        let folder = variable("OPENCL_VENDOR_PATH").filter(|_| self.is_ocl_icd);
        let folder = folder.map_or(self.vendors.clone(), PathBuf::from);
        let named = variable("OCL_ICD_VENDORS").map_or(folder.clone(), PathBuf::from);
        if named.is_dir() {
            found.extend([&named].into_iter().chain(&self.bundled).flat_map(|it| registered(it)));
        } else if self.is_ocl_icd && is_icd_file(&named) {
            found.extend(library_in(&folder.join(&named)).or_else(|| library_in(&named)));
        } else if self.is_ocl_icd && named != folder {
            found.push(named.into());
        }
        let resolved = |library: OsString| {
            let is_name = !library.as_bytes().contains(&b'/');
            let beside =
                self.origin.as_ref().filter(|_| is_name).map(|origin| origin.join(&library));
            beside.filter(|file| file.exists()).map_or(library, Into::into)
        };
        let mut seen = std::collections::HashSet::new();
        found.retain(|library| !library.is_empty() && seen.insert(library.clone()));
        found.into_iter().map(resolved).collect()
    }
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
    use super::{Loader, android_driver};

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
    fn each_loader_has_its_own_rules() {
        let root = tempfile::tempdir().unwrap();
        let (lib, vendors) = (root.path().join("lib"), root.path().join("etc/OpenCL/vendors"));
        for (folder, library) in [(&lib, "bundled.so"), (&vendors, "registered.so")] {
            std::fs::create_dir_all(folder).unwrap();
            std::fs::write(folder.join("a.icd"), library).unwrap();
        }
        std::fs::write(lib.join("bundled.so"), "").unwrap();
        let drivers = |strings: &str| {
            let file = lib.join("libOpenCL.so.1");
            std::fs::write(&file, format!("\0{}\0\0{strings}", vendors.display())).unwrap();
            let variable = |name: &str| (name == "OCL_ICD_FILENAMES").then(|| "named.so".into());
            Loader::read(&file).map(|loader| loader.drivers(&variable))
        };
        assert_eq!(drivers("clGetPlatformIDs"), None);
        assert_eq!(drivers("OCL_ICD_VENDORS OPENCL_VENDOR_PATH").unwrap(), ["registered.so"]);
        assert_eq!(
            drivers("OCL_ICD_VENDORS OCL_ICD_FILENAMES").unwrap(),
            ["named.so", "registered.so"]
        );
        let wheel = drivers("OCL_ICD_VENDORS PYOPENCL_HOME").unwrap();
        assert_eq!(wheel, ["registered.so".into(), lib.join("bundled.so").into_os_string()]);
    }

    #[test]
    fn follows_the_variables_of_both_loaders() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("a.icd"), "liba.so\r\n").unwrap();
        std::fs::write(folder.path().join("notes.txt"), "libb.so\n").unwrap();
        let path = folder.path().to_str().unwrap();
        let check = |variables: &[(&str, &str)], expected: &[&str]| {
            let get = |name: &str| variables.iter().find(|v| v.0 == name).map(|v| v.1.into());
            assert_eq!(Loader::default().drivers(&get), expected, "{variables:?}");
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
