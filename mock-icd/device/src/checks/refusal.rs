//! A refused call as a finding, and whether the run carries on past it.

use cltape_api::{Args, Call, cl, status_name};
use cltape_findings::{Assumed, Finding, Kind, Location};
use cltape_profile::{Check, Origin};

use super::reporter::Draft;
use super::site::split_place;
use super::{Checker, Site};
use crate::machine::Device;

/// The checks that fail where an application only asks what the device has, or tries a cache.
const PROBES: [Check; 7] = [
    Check::QueryUnknown,
    Check::QueryTooSmall,
    Check::DeviceNotFound,
    Check::ProfilingUnavailable,
    Check::ArgInfo,
    Check::Binary,
    Check::WaitFailed,
];

/// Whether a refusal is one that correct applications meet and handle.
pub(crate) fn is_probe(check: Check) -> bool {
    PROBES.contains(&check)
}

/// The query that a check usually compares with, and what to do about a failure.
fn usual_limit(check: Check) -> Option<(Option<u32>, &'static str)> {
    let (query, fix) = match check {
        Check::BufferTooLarge => {
            (cl::CL_DEVICE_MAX_MEM_ALLOC_SIZE, "Split the data over several buffers.")
        }
        Check::MemoryFull => {
            (cl::CL_DEVICE_GLOBAL_MEM_SIZE, "Release memory sooner, or work on the data in parts.")
        }
        Check::SubBufferMisaligned => (
            cl::CL_DEVICE_MEM_BASE_ADDR_ALIGN,
            "Align the origin, or pass an offset to the kernel.",
        ),
        Check::ImageTooLarge => (cl::CL_DEVICE_IMAGE2D_MAX_WIDTH, "Work on the image in tiles."),
        Check::GlobalSizeTooLarge => (cl::CL_DEVICE_ADDRESS_BITS, "Split the launch."),
        Check::WorkGroupTooWide | Check::WorkGroupTooLarge => {
            (cl::CL_DEVICE_MAX_WORK_GROUP_SIZE, SMALLER_GROUP)
        }
        Check::WorkGroupAboveKernel => (cl::CL_KERNEL_WORK_GROUP_SIZE, SMALLER_GROUP),
        Check::WorkItemTooLarge => {
            (cl::CL_DEVICE_MAX_WORK_ITEM_SIZES, "Spread the work-group over more dimensions.")
        }
        Check::LocalMemory => {
            (cl::CL_DEVICE_LOCAL_MEM_SIZE, "Use smaller tiles, or global memory.")
        }
        Check::ConstantMemory => (cl::CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE, GLOBAL_CONST),
        Check::ConstantArgs => (cl::CL_DEVICE_MAX_CONSTANT_ARGS, GLOBAL_CONST),
        Check::ParameterSize => {
            (cl::CL_DEVICE_MAX_PARAMETER_SIZE, "Pass large arguments in a buffer.")
        }
        Check::ImageArgs => {
            (cl::CL_DEVICE_MAX_READ_IMAGE_ARGS, "Split the kernel, or use buffers.")
        }
        Check::KernelTooLarge => return Some((None, "Split the kernel into smaller ones.")),
        _ => return None,
    };
    Some((Some(query), fix))
}

const SMALLER_GROUP: &str =
    "Ask clGetKernelWorkGroupInfo for CL_KERNEL_WORK_GROUP_SIZE, or pass NULL as the local size.";
const GLOBAL_CONST: &str = "Use `global const` in place of `constant`.";

/// What most applications can use in place of a call that an old device lacks.
fn older_call(function: &str) -> Option<&'static str> {
    Some(match function {
        "clCreateCommandQueueWithProperties" => "Use clCreateCommandQueue.",
        "clCreateSamplerWithProperties" => "Use clCreateSampler.",
        "clCreateBufferWithProperties" => "Use clCreateBuffer.",
        "clCreateImage" | "clCreateImageWithProperties" => {
            "Use clCreateImage2D or clCreateImage3D."
        }
        "clEnqueueFillBuffer" | "clEnqueueFillImage" => {
            "Fill the memory with a kernel, or write it."
        }
        "clEnqueueMarkerWithWaitList" => "Use clEnqueueWaitForEvents and clEnqueueMarker.",
        "clEnqueueBarrierWithWaitList" => "Use clEnqueueWaitForEvents and clEnqueueBarrier.",
        "clCompileProgram" | "clLinkProgram" => "Join the sources, and use clBuildProgram.",
        "clRetainDevice" | "clReleaseDevice" => {
            "Leave the call out: a root device needs no reference."
        }
        _ => return None,
    })
}

/// The guess about the device that a refusal rests on, if it rests on one.
fn assumption(refusal: &Refusal) -> Option<Assumed> {
    let device = refusal.device;
    let (value, field) = match (refusal.check, refusal.limit()) {
        (Check::KernelTooLarge, _) => {
            let most = device.quirks.max_kernel_tokens?;
            (format!("A kernel holds at most {most} tokens"), "max_kernel_tokens: N".to_owned())
        }
        (Check::ImageFormatUnsupported, _) if device.images.origin == Origin::Assumed => (
            "The profile lists every image format of the device".to_owned(),
            "images: ...".to_owned(),
        ),
        (_, Some((Some(query), _))) => {
            let fact = device.info.fact(query).filter(|fact| fact.origin == Origin::Assumed)?;
            let name = query_name(query);
            let shown = match fact.value.ints() {
                [] => fact.value.int().to_string(),
                list => format!("{list:?}"),
            };
            (format!("{name} is {shown}"), format!("reported: {{ {name}: N }}"))
        }
        _ => return None,
    };
    let how_to_override = format!(
        "To give the true value, use a profile such as (extends: \"{device}\", platforms: \
         [(devices: [({field})])])."
    );
    Some(Assumed { value, how_to_override })
}

fn query_name(query: u32) -> &'static str {
    cltape_api::Group::QueryName.name(query.into()).unwrap_or("the limit")
}

/// One refusal of one call.
pub(crate) struct Refusal<'a> {
    pub(crate) call: &'a Call,
    pub(crate) device: &'a Device,
    pub(crate) check: Check,
    /// The query of the limit that the call exceeds, where the check covers several.
    pub(crate) exceeded: Option<u32>,
}

impl Refusal<'_> {
    fn limit(&self) -> Option<(Option<u32>, &'static str)> {
        usual_limit(self.check).map(|(query, fix)| (self.exceeded.or(query), fix))
    }
}

impl Checker {
    /// Whether a refused call is carried out all the same. A guess never makes the application fail.
    pub(crate) fn carries_on(&self, refusal: &Refusal) -> bool {
        !is_probe(refusal.check) && (self.settings.carry_on || assumption(refusal).is_some())
    }

    pub(crate) fn refused(&self, refusal: &Refusal, kernel: Option<&str>, reason: &str) {
        let Refusal { call, device, check, .. } = *refusal;
        let function = call.row().symbol();
        let kind = match check {
            // Each error of the log is a finding already.
            Check::BuildFailed | Check::CompileFailed | Check::LinkFailed => return,
            // A command fails only after something that has been reported.
            Check::WaitFailed | Check::DeviceNotFound | Check::QueryUnknown => return,
            Check::CallTooNew
            | Check::FeatureMissing
            | Check::ImagesUnsupported
            | Check::ImageFormatUnsupported
            | Check::QueueUnsupported
            | Check::LanguageVersion
            | Check::CompilerMissing
            | Check::LinkerMissing => Kind::MissingFeature,
            _ if refusal.limit().is_some() => Kind::DeviceLimit,
            _ => Kind::RefusedCall,
        };
        let mut finding = Finding::new(kind, format!("{function}: {reason}"));
        let outcome = match device.quirks.of(check) {
            cltape_profile::Quirk::Crash(_) => "crashes".to_owned(),
            cltape_profile::Quirk::Hang => "hangs".to_owned(),
            cltape_profile::Quirk::Status(status) => format!("gives {}", status_name(status)),
            cltape_profile::Quirk::Accepted => return,
        };
        finding.why = Some(format!("{} The driver {outcome}.", check.description()));
        finding.fix = match (check, refusal.limit()) {
            (Check::CallTooNew, _) => older_call(function).map(String::from),
            (Check::WorkGroupUneven, _) => {
                Some("Round the global size up, and test the index in the kernel.".into())
            }
            (Check::ImageFormatUnsupported, _) => {
                Some("Choose a format that clGetSupportedImageFormats lists.".into())
            }
            (
                Check::WorkGroupAboveKernel | Check::WorkGroupTooWide | Check::WorkGroupTooLarge,
                Some((_, fix)),
            ) => Some(fix.into()),
            (_, Some((Some(query), fix))) => {
                Some(format!("{fix} The limit is {}.", query_name(query)))
            }
            (_, limit) => limit.map(|(_, fix)| fix.into()),
        };
        finding.kernel = match call.args() {
            Args::clCreateKernel { kernel_name, .. } => Some(kernel_name.text()),
            _ => kernel.map(String::from),
        };
        (finding.rule, finding.is_note) = (Some(check.name().into()), is_probe(check));
        finding.assumed = assumption(refusal);
        self.reporter.report(Draft::new(finding, &Site::here(function)));
    }

    /// Reports each error of a build log. `source` is the text that the application gave.
    pub(crate) fn build_failed(&self, function: &'static str, log: &str, source: &str) {
        let site = Site::here(function);
        errors_in(log, source)
            .into_iter()
            .for_each(|it| self.reporter.report(Draft::new(it, &site)));
    }
}

/// The lines of the form `FILE:LINE:COLUMN: error: TEXT`, or else the whole log as one error.
fn errors_in(log: &str, source: &str) -> Vec<Finding> {
    let lines: Vec<_> = log.lines().collect();
    let error = |(at, line): (usize, &&str)| {
        let (place, message) = line.split_once("error: ")?;
        let place = place.strip_suffix("fatal ").unwrap_or(place);
        if !place.is_empty() && !place.ends_with(": ") {
            return None;
        }
        let mut finding = Finding::new(Kind::BuildError, message);
        finding.rule = Some(message.to_owned());
        let quoted =
            lines.get(at + 1..at + 3).filter(|next| next[1].contains('^')).map(|next| next[0]);
        finding.locations.extend(location(place.trim_end_matches(": "), source, quoted));
        Some(finding)
    };
    let errors: Vec<_> = lines.iter().enumerate().filter_map(error).collect();
    if errors.is_empty() { vec![Finding::new(Kind::BuildError, log.trim())] } else { errors }
}

fn location(place: &str, source: &str, quoted: Option<&str>) -> Option<Location> {
    let (file, line, column) = split_place(place)?;
    Some(if file.starts_with('<') {
        // The prelude of a fault rule ends in this directive.
        let counted = source.rsplit_once("\n#line 1\n").map_or(source, |(_, rest)| rest);
        Location::in_source(counted, None, line, column)
    } else {
        let text = quoted.unwrap_or_default().to_owned();
        Location { file: Some(file.to_owned()), line, column, text, label: String::new() }
    })
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use cltape_api::{Driver, Value, call, cl};
    use cltape_findings::{Checks, Finding};
    use cltape_format::session::Report;
    use cltape_profile::{Origin, Profile};
    use cltape_test_application::{Application, HOST};

    use super::{errors_in, query_name};
    use crate::{Mock, Settings};

    /// The findings of some calls, on a device that is assumed to have this limit.
    fn findings(query: u32, limit: u64, calls: impl Fn(&Application<Mock>)) -> Vec<Finding> {
        let mut profile = Profile::load("pocl").unwrap();
        profile.platforms[0].devices[0].info.set(query, Value::Int(limit), Origin::Assumed);
        let (sender, reports) = mpsc::channel();
        let (checks, report) = (Some(Checks::default()), Box::new(move |it| _ = sender.send(it)));
        let settings = Settings { checks, report, ..Settings::dry(profile) };
        calls(&Application::new(Mock::new(settings, HOST)));
        let finding = |report| if let Report::Finding(it) = report { Some(*it) } else { None };
        reports.try_iter().filter_map(finding).collect()
    }

    #[track_caller]
    fn assert_names(findings: &[Finding], query: u32, limit: u64) {
        let ([finding], name) = (findings, query_name(query)) else { panic!("{findings:?}") };
        assert!(finding.fix().ends_with(&format!("The limit is {name}.")), "{}", finding.fix());
        assert_eq!(finding.assumed.as_ref().unwrap().value, format!("{name} is {limit}"));
    }

    #[test]
    fn a_large_image_names_the_limit_that_it_exceeds() {
        let format = [cl::CL_RGBA, cl::CL_FLOAT].map(u64::from);
        for query in [
            cl::CL_DEVICE_IMAGE3D_MAX_WIDTH,
            cl::CL_DEVICE_IMAGE3D_MAX_DEPTH,
            cl::CL_DEVICE_MAX_MEM_ALLOC_SIZE,
        ] {
            let found = findings(query, 7, |application| {
                application.run(call!(clCreateImage3D, application.context, 0, format, 8, 8, 8));
            });
            assert_names(&found, query, 7);
        }
    }

    #[test]
    fn too_many_samplers_name_the_limit_on_samplers() {
        let found = findings(cl::CL_DEVICE_MAX_SAMPLERS, 1, |application| {
            let (context, none) = (application.context, cl::CL_ADDRESS_NONE);
            let sampler =
                application.make(call!(clCreateSampler, context, 0, none, cl::CL_FILTER_NEAREST));
            let source = "kernel void k(sampler_t a, sampler_t b) {}";
            let launch = application.launch(application.kernel(source, &[sampler; 2]));
            assert_eq!(application.driver.call(&launch).status, cl::CL_SUCCESS);
        });
        assert_names(&found, cl::CL_DEVICE_MAX_SAMPLERS, 1);
    }

    #[test]
    fn each_error_of_a_log_is_a_finding_with_its_line() {
        let log = "<source>:2:3: error: no double\n  double x; // error: no\n  ^\n\
                   <source>:1:1: note: here\na.h:7:1: fatal error: no file\n#include\n^\nerror: no link\n";
        let found = errors_in(log, "first\n  double x; // error: no");
        let brief = found.iter().map(|it| {
            (
                it.message.as_str(),
                it.locations.first().map(|at| (at.path(), at.line, at.text.len())),
            )
        });
        assert_eq!(
            brief.collect::<Vec<_>>(),
            [
                ("no double", Some(("<source>", 2, 24))),
                ("no file", Some(("a.h", 7, 8))),
                ("no link", None)
            ]
        );
        assert_eq!(errors_in("it broke\n", "")[0].message, "it broke");
    }
}
