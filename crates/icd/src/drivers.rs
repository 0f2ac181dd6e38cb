//! The real drivers: those that the application would see, and those that it sees around cltape.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::Path;

use cltape_abi::inbound::{calling_loader, is_behind_loader};
use cltape_abi::outbound;
use cltape_format::session::{LIBRARY, Report, status, variable};

use crate::report::report;
use crate::settings;

fn is_other(library: &OsString) -> bool {
    Path::new(library).file_name() != Some(OsStr::new(LIBRARY))
}

/// The drivers that the settings name, or else the installed ones.
pub(crate) fn named_or_installed() -> Vec<OsString> {
    if settings::text(variable::DRIVER).is_some() {
        return named();
    }
    let found: Vec<_> = outbound::installed_drivers().into_iter().filter(is_other).collect();
    // The loader's variables may have been pointed at this library alone.
    if found.is_empty() { outbound::registered(outbound::VENDORS.as_ref()) } else { found }
}

fn named() -> Vec<OsString> {
    settings::paths(variable::DRIVER).into_iter().map(Into::into).collect()
}

/// The drivers to pass the application's calls to.
///
/// The command names those of the system's loader. An application may bring a loader of its own, as
/// conda's programs and pyopencl's wheel do, and only this process can tell.
pub(crate) fn of_application() -> Vec<OsString> {
    if env::var_os(variable::OUTER_VENDORS).is_none() {
        return named_or_installed();
    }
    let outer = |name: &str| match name {
        "OCL_ICD_VENDORS" => settings::text(variable::OUTER_VENDORS),
        "OCL_ICD_FILENAMES" => settings::text(variable::OUTER_FILENAMES),
        _ => settings::text(name),
    };
    let found = calling_loader().map(|loader| loader.drivers(&outer));
    let found = found.filter(|found| !found.is_empty()).unwrap_or_else(named);
    report(Report::Drivers(found.clone()));
    if found.is_empty() {
        // The command says why. The application would only run on, with nothing to record.
        cltape_abi::process::override_exit(status::FAILED.into());
    }
    found
}

/// Reports what reaches the application, or misses it, because of how cltape was loaded.
pub(crate) fn check_loader(must_be_alone: bool) {
    if !is_behind_loader() && settings::text("OPENCL_LAYERS").is_some() {
        let text =
            "OPENCL_LAYERS is set, but no layer is loaded where cltape stands in for the loader";
        return report(Report::Warning(text.into()));
    }
    // The command sets both variables to this library, which keeps every other driver out.
    let are_intact = ["OCL_ICD_VENDORS", "OCL_ICD_FILENAMES"].iter().all(|name| {
        settings::text(name)
            .is_some_and(|value| !is_other(&value) && env::split_paths(&value).count() == 1)
    });
    let Some(loader) = (!are_intact).then(calling_loader).flatten() else { return };
    if let Some(other) = loader.drivers(&settings::text).into_iter().find(is_other) {
        let text = format!(
            "the loader has also loaded {}, and calls to that driver go around cltape; \
             check what sets OCL_ICD_VENDORS or OCL_ICD_FILENAMES",
            other.display()
        );
        let is_fatal = must_be_alone && settings::text(variable::SESSION).is_some();
        report(if is_fatal { Report::Failed(text) } else { Report::Warning(text) });
    }
}
