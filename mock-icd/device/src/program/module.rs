//! From sources to what a build gives: a compiled object, a library or an executable.

use std::sync::Arc;

use cltape_api::cl;
use cltape_source::{Definition, Signature};
use rustc_hash::{FxHashMap, FxHashSet};

use super::piece::Piece;
use crate::Shared;
use crate::backing::{Backing, Executable, Source};
use crate::kernel::sub_groups::SubGroupSizes;
use crate::machine::Device;

const WHOLE_RANGE_FUNCTIONS: [&str; 7] = [
    "get_global_size",
    "get_global_offset",
    "get_global_linear_id",
    "get_group_id",
    "get_num_groups",
    "get_enqueued_local_size",
    "get_enqueued_num_sub_groups",
];

pub(crate) struct Module {
    /// A `cl_program_binary_type`.
    pub(super) kind: u32,
    pub(super) pieces: Vec<Arc<Piece>>,
    /// The executable, unless the run is dry.
    pub(super) built: Option<Arc<Executable>>,
}

/// One kernel of an executable. Its sizes include those of the functions that it calls.
pub(crate) struct KernelCode {
    pub(crate) name: String,
    pub(crate) signature: Signature,
    pub(crate) tokens: u64,
    pub(crate) local_bytes: u64,
    /// The size of its largest `constant` variable.
    pub(crate) constant_bytes: u64,
    pub(crate) has_argument_info: bool,
    pub(crate) allows_uneven_groups: bool,
    /// It could tell if its range were run in parts.
    pub(crate) sees_whole_range: bool,
    pub(crate) uses_sub_groups: bool,
    pub(crate) built: Option<Arc<Executable>>,
}

/// What fails gives the build log.
pub(super) type Logged<T> = Result<T, String>;

pub(super) fn log(error: impl std::fmt::Display) -> String {
    format!("error: {error}\n")
}

impl Module {
    pub(super) fn new(
        mock: &Shared,
        device: &Device,
        kind: u32,
        pieces: Vec<Arc<Piece>>,
    ) -> Logged<Module> {
        let mut module = Module { kind, pieces, built: None };
        module.check_sub_group_sizes(device)?;
        let mistake = module.pieces.iter().find_map(|piece| piece.unit.mistake.clone());
        if mock.is_dry() {
            // Where clang has accepted a source, the mistake is cltape's.
            return mistake
                .filter(|_| !module.pieces.iter().all(|piece| piece.is_diagnosed))
                .map_or_else(|| module.check_names(), |mistake| Err(log(mistake)))
                .map(|()| module);
        }
        let sources = module.pieces.iter().map(|piece| {
            let for_driver = (&piece.unit.text[..], piece.dialect.backing_options());
            Source { for_driver, for_clang: piece.for_clang(device) }
        });
        let missing_from =
            |driver: &Backing| module.pieces.iter().find_map(|it| it.missing_from(driver, device));
        let is_executable = kind == cl::CL_PROGRAM_BINARY_TYPE_EXECUTABLE;
        let built = mock.backing.build(sources.collect(), &missing_from, device, is_executable);
        module.built = built.map(|built| built.map(Arc::new)).map_err(|failure| {
            if let Some(caveat) = failure.caveat {
                mock.warn(format!("a build failed that {device} may well manage {caveat}"));
            }
            failure.log
        })?;
        if let Some(mistake) = mistake {
            mock.warn(format!(
                "cltape may have misread the kernels of a valid program ({mistake})"
            ));
        }
        module.check_names().map(|()| module)
    }

    fn definitions(&self) -> impl Iterator<Item = &Definition> {
        self.pieces.iter().flat_map(|piece| &piece.unit.definitions)
    }

    fn check_sub_group_sizes(&self, device: &Device) -> Logged<()> {
        let sizes = SubGroupSizes::of(device);
        let mut kernels = self.definitions().filter_map(|it| Some((&it.name, it.kernel.as_ref()?)));
        match kernels.find_map(|(name, kernel)| Some((name, sizes.refused(kernel)?))) {
            Some((name, size)) => Err(log(format_args!(
                "'{name}' requires sub-groups of {size}, which {device} lacks"
            ))),
            None => Ok(()),
        }
    }

    fn check_names(&self) -> Logged<()> {
        let mut seen = FxHashSet::default();
        let mut public = self.definitions().filter(|definition| !definition.is_private);
        match public.find(|definition| !seen.insert(&definition.name)) {
            Some(twice) => Err(log(format_args!("'{}' is defined twice", twice.name))),
            None => Ok(()),
        }
    }

    pub(crate) fn kernel_names(&self) -> impl Iterator<Item = &str> {
        let kernels = self.definitions().filter(|definition| definition.kernel.is_some());
        kernels.map(|kernel| kernel.name.as_str())
    }

    pub(crate) fn code(&self, name: &str) -> Option<KernelCode> {
        let (piece, signature) = self.pieces.iter().find_map(|piece| {
            let kernel =
                piece.unit.definitions.iter().find(|definition| definition.name == name)?;
            Some((piece, kernel.kernel.as_ref()?))
        })?;
        let mut code = KernelCode {
            name: name.to_owned(),
            signature: signature.clone(),
            tokens: 0,
            local_bytes: 0,
            constant_bytes: 0,
            has_argument_info: piece.dialect.has_argument_info,
            allows_uneven_groups: piece.dialect.allows_uneven_groups,
            sees_whole_range: false,
            uses_sub_groups: false,
            built: self.built.clone(),
        };
        let mut unvisited: FxHashMap<_, _> =
            self.definitions().map(|of| (of.name.as_str(), of)).collect();
        let mut reached = vec![name];
        while let Some(name) = reached.pop() {
            code.sees_whole_range |= WHOLE_RANGE_FUNCTIONS.contains(&name);
            code.uses_sub_groups |= name.contains("sub_group");
            let Some(definition) = unvisited.remove(name) else { continue };
            code.tokens += definition.tokens;
            code.local_bytes = code.local_bytes.saturating_add(definition.local_bytes);
            code.constant_bytes = code.constant_bytes.max(definition.constant_bytes);
            reached.extend(definition.uses.iter().map(String::as_str));
        }
        Some(code)
    }
}
