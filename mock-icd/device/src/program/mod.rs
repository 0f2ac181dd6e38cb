//! Programs: creating them, and questions about them.

mod binary;
mod build;
mod clang;
mod diagnostics;
mod language;
mod macros;
mod module;
mod options;
mod piece;
mod warnings;

use std::sync::Arc;

use cltape_api::{Bytes, Id, Ids, Kind, Value, cl};

pub(crate) use self::build::Stage;
pub use self::macros::predefined_macros;
pub(crate) use self::module::KernelCode;
use self::module::Module;
use crate::request::{Rejection, Request, Result, check, handle, int, ints, reject, require, text};

pub(crate) struct Program {
    source: Option<Arc<[u8]>>,
    builds: Vec<Build>,
}

/// The program on one device.
struct Build {
    device: Id,
    root: Id,
    status: i32,
    options: Vec<u8>,
    log: String,
    /// What was built, or else the binary that was loaded.
    module: Option<Arc<Module>>,
}

impl Program {
    pub(crate) fn devices(&self) -> Ids {
        self.builds.iter().map(|build| build.device).collect()
    }

    /// Each with its root device.
    pub(crate) fn executables(&self) -> impl Iterator<Item = (Id, &Module)> {
        let built = self.builds.iter().filter(|build| build.status == cl::CL_BUILD_SUCCESS);
        let modules = built.filter_map(|build| Some((build.root, build.module.as_deref()?)));
        modules.filter(|(_, module)| module.kind == cl::CL_PROGRAM_BINARY_TYPE_EXECUTABLE)
    }

    fn build(&self, device: Id) -> Option<&Build> {
        self.builds.iter().find(|build| build.device == device)
    }
}

impl Request<'_> {
    fn unbuilt(&self, device: Id, module: Option<Arc<Module>>) -> Build {
        let root = self.root(device).unwrap_or(self.device).id;
        Build {
            device,
            root,
            status: cl::CL_BUILD_NONE,
            options: Vec::new(),
            log: String::new(),
            module,
        }
    }

    pub(crate) fn create_from_source(&mut self, strings: &[Option<Bytes>]) -> Result {
        require!(!strings.is_empty(), ListMalformed, "there is no source");
        let Some(pieces) = strings.iter().map(Option::as_deref).collect::<Option<Vec<_>>>() else {
            reject!(PointerNull, "one of the strings is NULL");
        };
        // Applications often count the terminator in a string's length.
        let pieces = pieces.iter().flat_map(|piece| piece.iter().take_while(|&&byte| byte != 0));
        let builds =
            self.context_devices().iter().map(|&device| self.unbuilt(device, None)).collect();
        self.create(&[self.context()], Program { source: Some(pieces.copied().collect()), builds });
        Ok(())
    }

    pub(crate) fn create_from_binaries(
        &mut self,
        devices: &[Id],
        binaries: &[Option<Bytes>],
    ) -> Result {
        let is_whole = !devices.is_empty() && binaries.len() == devices.len();
        require!(is_whole, ListMalformed, "the devices, lengths or binaries are missing");
        devices.iter().try_for_each(|&device| self.check_in_context(device))?;
        let (mut builds, mut statuses) = (Vec::new(), Vec::new());
        for (&device, bytes) in devices.iter().zip(binaries) {
            let bytes = bytes.as_deref().unwrap_or_default();
            let module = binary::read(bytes, self.root(device).unwrap_or(self.device));
            statuses.push(match (&module, bytes) {
                (Some(_), _) => cl::CL_SUCCESS,
                (None, []) => cl::CL_INVALID_VALUE,
                (None, _) => cl::CL_INVALID_BINARY,
            });
            builds.push(self.unbuilt(device, module.map(Arc::new)));
        }
        self.put(
            "binary_status",
            Value::Ints(statuses.iter().map(|&status| status as u64).collect()),
        );
        require!(
            !statuses.contains(&cl::CL_INVALID_VALUE),
            PointerNull,
            "a binary is NULL or empty"
        );
        require!(
            !statuses.contains(&cl::CL_INVALID_BINARY),
            Binary,
            "the binary was not made by the emulated {}, which cannot run a real driver's",
            self.device
        );
        self.create(&[self.context()], Program { source: None, builds });
        Ok(())
    }

    pub(crate) fn create_from_built_ins(&self, names: &str) -> Result {
        let known = self.device.info.text(cl::CL_DEVICE_BUILT_IN_KERNELS);
        for name in names.split(';').map(str::trim) {
            let is_known = !name.is_empty() && known.split(';').any(|known| known.trim() == name);
            require!(is_known, ListMalformed, "{} has no built-in kernel \"{name}\"", self.device);
        }
        Err(Rejection::NotEmulated("built-in kernels"))
    }

    pub(crate) fn check_takes_il(&self) -> Result {
        let has_il = !self.device.info.text(cl::CL_DEVICE_IL_VERSION).trim().is_empty();
        require!(has_il, FeatureMissing, "{} takes no IL", self.device);
        Ok(())
    }

    pub(crate) fn create_from_il(&self) -> Result {
        self.check_takes_il()?;
        let il = self.call.find(|kind| matches!(kind, Kind::Data(_)));
        require!(!il.bytes().is_empty(), PointerNull, "the IL is NULL or empty");
        Err(Rejection::NotEmulated("SPIR-V"))
    }

    pub(crate) fn kernel_names(&self, id: Id) -> Result<Vec<String>> {
        match self.get::<Program>(id)?.executables().next() {
            Some((_, module)) => Ok(module.kernel_names().map(str::to_owned).collect()),
            None => reject!(ProgramNotBuilt, "{id} has not been built as an executable"),
        }
    }

    pub(crate) fn program_info(&self, id: Id, name: u32) -> Result<Option<Value>> {
        let program = self.get::<Program>(id)?;
        let binaries = program.builds.iter().map(|build| {
            let device = self.root(build.root).unwrap_or(self.device);
            build.module.as_ref().map_or(Vec::new(), |module| binary::write(module, device))
        });
        Ok(match name {
            cl::CL_PROGRAM_REFERENCE_COUNT => int(self.state.reference_count(id)),
            cl::CL_PROGRAM_CONTEXT => handle(self.context()),
            cl::CL_PROGRAM_NUM_DEVICES => int(program.builds.len() as u64),
            cl::CL_PROGRAM_DEVICES => Some(Value::Ids(program.devices())),
            cl::CL_PROGRAM_SOURCE => text(program.source.as_deref().unwrap_or_default()),
            cl::CL_PROGRAM_BINARY_SIZES => {
                ints(&binaries.map(|binary| binary.len() as u64).collect::<Vec<_>>())
            }
            cl::CL_PROGRAM_BINARIES => {
                let places = self.call.find(|kind| matches!(kind, Kind::OutInfo(..))).ints();
                let has_place = |at: usize| places.get(at).is_some_and(|&place| place != 0);
                Some(Value::Blobs(
                    binaries
                        .enumerate()
                        .map(|(at, binary)| has_place(at).then(|| binary[..].into()))
                        .collect(),
                ))
            }
            cl::CL_PROGRAM_NUM_KERNELS if self.since((1, 2)) => {
                int(self.kernel_names(id)?.len() as u64)
            }
            cl::CL_PROGRAM_KERNEL_NAMES if self.since((1, 2)) => {
                text(self.kernel_names(id)?.join(";"))
            }
            cl::CL_PROGRAM_IL if self.since((2, 1)) => Some(Value::from_bytes(&[])),
            cl::CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT
            | cl::CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT
                if self.since((2, 2)) =>
            {
                int(cl::CL_FALSE)
            }
            _ => None,
        })
    }

    pub(crate) fn build_info(&self, id: Id, device: Id, name: u32) -> Result<Option<Value>> {
        let program = self.get::<Program>(id)?;
        check!(
            self,
            program.build(device).is_some(),
            OtherDevice,
            "{device} is not a device of {id}"
        );
        let build = program.build(device).unwrap_or(&program.builds[0]);
        Ok(match name {
            cl::CL_PROGRAM_BUILD_STATUS => int(build.status as u64),
            cl::CL_PROGRAM_BUILD_OPTIONS => text(&build.options),
            cl::CL_PROGRAM_BUILD_LOG => text(&build.log),
            cl::CL_PROGRAM_BINARY_TYPE if self.since((1, 2)) => int(build
                .module
                .as_ref()
                .map_or(cl::CL_PROGRAM_BINARY_TYPE_NONE, |module| module.kind)),
            cl::CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE if self.since((2, 0)) => {
                let built = build.module.as_ref().and_then(|module| module.built.as_ref());
                int(built.and_then(|built| built.variable_bytes()).unwrap_or(0))
            }
            _ => None,
        })
    }
}
