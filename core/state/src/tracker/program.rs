//! Programs: their sources, their builds, and the signatures of their kernels.

use std::hash::Hash;
use std::sync::{Arc, LazyLock, OnceLock};

use cltape_api::{Args, Call, Class, Entry, Id, Ids, Kind, Value, cl};
use cltape_source::{Analysis, Include, Options, Param, analyze, includes, legacy_includes};
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{State, Tracker};
use crate::Store;

/// The strings of a `clCreateProgramWithSource`, joined.
#[derive(Clone)]
pub struct Source {
    /// Every byte that the application passed.
    pub raw: Arc<[u8]>,
    /// What a compiler reads. Applications often count the terminator in the length of a string.
    pub text: Arc<[u8]>,
}

impl Source {
    pub fn of(call: &Call) -> Option<Source> {
        let Args::clCreateProgramWithSource { strings, .. } = call.args() else { return None };
        let pieces = || strings.blobs().iter().flatten();
        let raw: Arc<[u8]> = pieces().flat_map(|piece| piece.iter().copied()).collect();
        if !pieces().any(|piece| piece.ends_with(&[0])) {
            return Some(Source { text: raw.clone(), raw });
        }
        let length =
            |piece: &[u8]| piece.iter().rposition(|&byte| byte != 0).map_or(0, |at| at + 1);
        let text = pieces().flat_map(|piece| piece[..length(piece)].iter().copied()).collect();
        Some(Source { raw, text })
    }
}

pub struct Program {
    /// The entry point that made it.
    pub origin: Entry,
    pub source: Option<Source>,
    /// Empty where they are the context's.
    pub devices: Ids,
    /// The options of its last build or link, and whether that failed.
    pub options: Option<Value>,
    pub has_failed: bool,
    /// What it was last compiled from: one unit, or those of the programs that were linked.
    pub units: Vec<Arc<Unit>>,
    /// Stands for its program-scope variables.
    pub globals: Arc<Store>,
    /// Whether `units` is all of its code, on every device.
    pub is_known: bool,
    /// The devices that it has been built for. An empty list stands for all.
    pub built_for: Vec<Ids>,
}

/// One source, as it was compiled.
pub struct Unit {
    pub source: Source,
    pub options: Vec<u8>,
    pub includes: Vec<Include>,
    analysis: OnceLock<Option<Arc<Analysis>>>,
}

type Code = (Arc<[u8]>, Vec<u8>, Vec<Option<Vec<u8>>>);

/// The sources that have been analysed, for trackers to share.
#[derive(Default)]
pub struct Analyses(Mutex<FxHashMap<Code, Option<Arc<Analysis>>>>);

impl Unit {
    pub fn new(source: Source, options: &[u8], includes: Vec<Include>) -> Unit {
        Unit { source, options: options.to_vec(), includes, analysis: OnceLock::new() }
    }

    /// `None` if cltape cannot read the source.
    pub fn analysis(&self, known: &Analyses) -> Option<&Analysis> {
        let Unit { source, options, includes, analysis } = self;
        let analyse =
            || analyze(&source.text, &Options::parse(options), includes).ok().map(Arc::new);
        let look_up = || {
            let files = includes.iter().map(|include| include.content.clone()).collect();
            let code = (source.text.clone(), options.clone(), files);
            known.0.lock().entry(code).or_insert_with(analyse).clone()
        };
        analysis.get_or_init(look_up).as_deref()
    }
}

/// What is known of a kernel's code.
#[derive(PartialEq, Eq)]
pub struct Signature {
    pub name: String,
    /// Empty if they are not known.
    pub params: Vec<Param>,
    pub is_analysed: bool,
    pub uses_printf: bool,
}

impl Signature {
    /// Each distinct signature lives as long as the process. Every launch leaves several references
    /// to one, and counting those would be a fifth of its cost.
    fn interned(self) -> &'static Signature {
        static ALL: LazyLock<Mutex<FxHashSet<&Signature>>> = LazyLock::new(Mutex::default);
        let mut all = ALL.lock();
        let interned = all.get(&self).copied().unwrap_or_else(|| Box::leak(Box::new(self)));
        all.insert(interned);
        interned
    }

    /// An argument as messages name it.
    pub fn argument_name(&self, index: u64) -> String {
        match self.params.get(index as usize).filter(|param| !param.name.is_empty()) {
            Some(param) => format!("argument {index} ({})", param.name),
            None => format!("argument {index}"),
        }
    }
}

impl Hash for Signature {
    fn hash<H: std::hash::Hasher>(&self, hasher: &mut H) {
        self.name.hash(hasher);
        self.params.iter().for_each(|param| (&param.name, &param.type_name).hash(hasher));
    }
}

fn options_of(call: &Call) -> &Value {
    call.find(|kind| kind == Kind::Options)
}

/// The devices that a call lists.
pub fn listed_devices(call: &Call) -> &[Id] {
    call.find(|kind| matches!(kind, Kind::Handles(Class::Device, _))).ids()
}

impl Tracker {
    pub(super) fn add_program(&mut self, id: Id, call: &Call) {
        let inputs = match call.args() {
            Args::clLinkProgram { input_programs, .. } => input_programs,
            _ => &[],
        };
        let linked = || inputs.iter().map(|&input| self.program(input));
        let program = Program {
            origin: call.entry,
            source: Source::of(call),
            devices: listed_devices(call).into(),
            options: (call.entry == Entry::clLinkProgram).then(|| options_of(call).clone()),
            has_failed: false,
            units: linked().flatten().flat_map(|input| input.units.clone()).collect(),
            is_known: !inputs.is_empty() && linked().all(|it| it.is_some_and(|it| it.is_known)),
            globals: self.memories.new_store(1, None, self.number),
            built_for: Vec::new(),
        };
        self.add(id, call.subject(), State::Program(Box::new(program)));
    }

    pub(super) fn build(&mut self, call: &Call, status: i32, includes: Vec<Include>) {
        let Some(object) = self.objects.get_mut(call.subject()) else { return };
        let State::Program(program) = &mut object.state else { return };
        let (options, devices) = (options_of(call), listed_devices(call));
        (program.options, program.has_failed) = (Some(options.clone()), status != cl::CL_SUCCESS);
        let unit = program.source.clone().map(|it| Unit::new(it, options.bytes(), includes));
        if program.has_failed {
            // Whether the build before it still stands is up to the driver.
            program.is_known = false;
            return;
        }
        program.built_for.retain(|known| !devices.is_empty() && known[..] != *devices);
        program.built_for.push(devices.into());
        program.is_known = unit.is_some() && program.built_for.len() == 1;
        program.units = unit.into_iter().map(Arc::new).collect();
        program.globals = self.memories.new_store(1, None, self.number);
        object.changed_by = self.number;
    }

    /// Says what a program that was built from binaries had been compiled from.
    pub fn set_units(&mut self, id: Id, units: Vec<Arc<Unit>>) {
        if let Some(State::Program(program)) = self.objects.get_mut(id).map(|it| &mut it.state) {
            (program.units, program.is_known) = (units, true);
        }
    }

    /// The signature of a program's kernel, and the variables that it may share with the others.
    pub(super) fn signature(&self, id: Id, name: &str) -> (&'static Signature, Option<Arc<Store>>) {
        let program = self.program(id);
        let readable = program.filter(|it| it.is_known).zip(self.settings.analyses.as_ref());
        let analyses: Option<Vec<_>> = readable.and_then(|(program, known)| {
            program.units.iter().map(|it| it.analysis(known)).collect()
        });
        let known = || analyses.iter().flatten();
        let mut found = known().flat_map(|it| &it.kernels).filter(|kernel| kernel.name == name);
        let only = found.next().filter(|_| found.next().is_none());
        let signature = Signature {
            name: name.into(),
            params: only.map(|kernel| kernel.params.clone()).unwrap_or_default(),
            is_analysed: analyses.is_some(),
            uses_printf: known().any(|analysis| analysis.uses_printf),
        };
        let has_globals = analyses.is_none() || known().any(|analysis| analysis.has_globals);
        (signature.interned(), program.filter(|_| has_globals).map(|it| it.globals.clone()))
    }

    /// What it takes to find the files that a build reads. That reads the disk, so it is left to the
    /// caller, who may hold a lock on the tracker.
    pub fn build_inputs(&self, build: &Call) -> Option<BuildInputs> {
        let text = |id| Some(self.program(id)?.source.as_ref()?.text.clone());
        let mut headers = Vec::new();
        if let Args::clCompileProgram { input_headers, header_include_names, .. } = build.args() {
            for (&header, name) in input_headers.iter().zip(header_include_names.blobs()) {
                let name = name.as_deref().map(|name| String::from_utf8_lossy(name).into_owned());
                headers.extend(name.zip(text(header)));
            }
        }
        let options = Options::parse(options_of(build).bytes());
        Some(BuildInputs { source: text(build.subject())?, options, headers })
    }
}

pub struct BuildInputs {
    pub source: Arc<[u8]>,
    pub options: Options,
    headers: Vec<(String, Arc<[u8]>)>,
}

impl BuildInputs {
    /// The files that the build includes on this machine. `fallback` supplies those that are missing.
    pub fn includes(
        &self,
        mut fallback: impl FnMut(Option<&str>, &str) -> Option<Vec<u8>>,
    ) -> Vec<Include> {
        includes(&self.source, &self.options, &self.headers(), &mut fallback)
    }

    /// The same list as a capture of format version 1 has it.
    pub fn legacy_includes(
        &self,
        mut fallback: impl FnMut(Option<&str>, &str) -> Option<Vec<u8>>,
    ) -> Vec<Include> {
        legacy_includes(&self.source, &self.options, &self.headers(), &mut fallback)
    }

    /// The headers that `clCompileProgram` embeds, with their names.
    pub fn headers(&self) -> Vec<(&str, &[u8])> {
        self.headers.iter().map(|(name, text)| (&**name, &**text)).collect()
    }
}
