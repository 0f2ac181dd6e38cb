//! The errors that clinfo prints in place of a value, as fault rules.

use cltape_api::info::{self, Type};
use cltape_api::{Id, cl, status_name};
use cltape_profile::rules::{self, Failure};
use cltape_profile::{Info, Origin, Profile, queries, values};

/// The steps by which clinfo learns a kernel's preferred multiple.
const STEPS: [(&str, &str); 4] = [
    ("create context", "clCreateContext"),
    ("create program", "clCreateProgramWithSource"),
    ("build program", "clBuildProgram"),
    ("create kernel", "clCreateKernel"),
];

/// An error such as `<printDeviceInfo:105: get number of CL_DEVICE_SEMAPHORE_TYPES_KHR : error -30>`
pub(crate) struct PrintedError {
    /// Without spaces, since a wrap may have added or lost one.
    what: String,
    status: i32,
}

impl PrintedError {
    pub(crate) fn parse(value: &str) -> Option<PrintedError> {
        let value: String = value.strip_prefix('<')?.split_whitespace().collect();
        let parts = pattern!(r"^\w+:\d+:(.*):error(-\d+)>?$").captures(&value)?;
        Some(PrintedError { what: parts[1].into(), status: parts[2].parse().ok()? })
    }

    /// The query that failed, where a row asks several.
    pub(crate) fn query(&self) -> Option<u32> {
        Some(queries::named(pattern!("CL_[A-Z0-9_]+").find(&self.what)?.as_str())?.value)
    }

    /// Whether the size of the answer was given, and then the answer was not.
    fn is_after_size(&self, query: u32) -> bool {
        let is_sized = matches!(
            info::type_of(query),
            Type::Text | Type::Uints | Type::Sizes | Type::Properties(_)
        );
        is_sized && !self.what.ends_with("size") && !self.what.contains("numberof")
    }

    /// If the driver gave the size of the answer, the query needs an answer. This sets an empty one.
    pub(crate) fn assume(&self, info: &mut Info, query: u32) {
        if self.is_after_size(query) {
            let empty = if info::type_of(query) == Type::Text {
                values::text("")
            } else {
                values::ints([])
            };
            info.set(query, empty, Origin::Assumed);
        }
    }

    pub(crate) fn add_rule(
        &self,
        profile: &mut Profile,
        subject: Id,
        query: Option<u32>,
    ) -> Result<(), String> {
        let step = STEPS.iter().find(|step| step.0.replace(' ', "") == self.what);
        let (asked, when) = match (query, step) {
            (None, _) => {
                let when = format!("call: clGetDeviceIDs, args: {{platform: \"{subject}\"}}");
                ("clGetDeviceIDs".into(), when)
            }
            (_, Some(&(_, call))) => (call.into(), format!("call: {call}, device: \"{subject}\"")),
            (Some(query), _) if self.is_after_size(query) => {
                (queries::name(query), rules::asking(subject, query, ", param_value: Not(NULL)"))
            }
            (Some(query), _) => (queries::name(query), rules::asking(subject, query, "")),
        };
        let name = format!("{asked} gives {} on {subject}", status_name(self.status));
        rules::add(profile, &name, &when, &Failure::Status(self.status))
    }
}

/// Adds a rule that fails every build, for a device on which clinfo's own program did not build.
pub(crate) fn add_failed_build(
    profile: &mut Profile,
    device: Id,
    log: String,
) -> Result<(), String> {
    let name =
        format!("clBuildProgram gives {} on {device}", status_name(cl::CL_BUILD_PROGRAM_FAILURE));
    let when = format!("call: clBuildProgram, device: \"{device}\"");
    rules::add(profile, &name, &when, &Failure::Build { log })
}

#[cfg(test)]
mod tests {
    use cltape_api::cl;

    use super::PrintedError;

    #[test]
    fn an_error_names_its_query_even_if_a_wrap_split_it() {
        let error =
            PrintedError::parse("<printDeviceInfo:9: get CL_DEVICE_NA ME : error -6>").unwrap();
        assert_eq!((error.query(), error.status), (Some(cl::CL_DEVICE_NAME), -6));
        assert!(error.is_after_size(cl::CL_DEVICE_NAME));
        let error = PrintedError::parse("<f:9: get CL_DEVICE_NAME size : error -6>").unwrap();
        assert!(!error.is_after_size(cl::CL_DEVICE_NAME));
        assert!(PrintedError::parse("<no name>").is_none());
    }
}
