//! Kernels, their arguments, and the memory that a launch touches.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use cltape_api::{Args, Class, Id, Kind, Role};
use cltape_format::Blob;
use cltape_source::{Analysis, Options, Param, analyze};
use cltape_state::{Access, Memories, Memory, Mode, Store};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::{Facts, Origin, Touch};
use crate::trace::{Item, made, named, programs};

#[derive(Default)]
pub(super) struct Kernels {
    programs: FxHashMap<Id, Program>,
    kernels: FxHashMap<Id, Kernel>,
}

#[derive(Default)]
struct Program {
    source: Option<Vec<u8>>,
    units: Vec<Arc<Analysis>>,
    /// Stands for its program-scope variables.
    globals: Option<Arc<Store>>,
}

#[derive(Clone)]
struct Kernel {
    name: Arc<str>,
    params: Vec<Param>,
    globals: Option<Arc<Store>>,
    arguments: BTreeMap<u64, Argument>,
    /// The calls to `clSetKernelExecInfo`, after which it may reach any SVM.
    settings: Vec<usize>,
}

#[derive(Clone)]
struct Argument {
    set_by: usize,
    /// The object is null for SVM.
    memory: Option<(Id, Memory)>,
}

/// A reduction meets the same source in every try.
fn analysis(source: &[u8], options: &[u8]) -> Option<Arc<Analysis>> {
    type Known = FxHashMap<[Blob; 2], Option<Arc<Analysis>>>;
    static KNOWN: LazyLock<Mutex<Known>> = LazyLock::new(Mutex::default);
    let analyse = || analyze(source, &Options::parse(options), &[]).ok().map(Arc::new);
    KNOWN.lock().entry([source, options].map(Blob::of)).or_insert_with(analyse).clone()
}

impl Kernels {
    pub(super) fn take(
        &mut self,
        position: usize,
        item: &Item,
        memories: &mut Memories,
        facts: &mut Facts,
    ) {
        let call = &item.call;
        let id = named(call).find(|id| id.is(Class::Kernel)).unwrap_or_default();
        if let Args::clCreateKernel { kernel_name, .. } = call.args() {
            facts.kernel = Some(kernel_name.text().into());
        }
        if let Some(kernel) = self.kernels.get_mut(&id) {
            facts.kernel = Some(kernel.name.clone());
            kernel.take(position, item, memories, facts);
        }
        if item.succeeded() {
            self.create(item, memories);
        }
    }

    fn create(&mut self, item: &Item, memories: &mut Memories) {
        let call = &item.call;
        let mut new = item.reply.iter().flat_map(|reply| made(call, reply));
        let id = new.next().unwrap_or_default();
        match call.args() {
            Args::clCreateProgramWithSource { .. } => {
                self.programs.entry(id).or_default().source = programs::source(item);
            }
            Args::clLinkProgram { input_programs, .. } => {
                let inputs = input_programs.iter().filter_map(|input| self.programs.get(input));
                let units = inputs.flat_map(|input| input.units.clone()).collect();
                self.programs.entry(id).or_default().units = units;
            }
            Args::clCreateKernel { program, kernel_name, .. } => {
                let program = self.programs.entry(program).or_default();
                self.kernels.insert(id, program.kernel(&kernel_name.text(), memories));
            }
            Args::clCloneKernel { source_kernel, .. } => {
                let clone = self.kernels.get(&source_kernel).cloned();
                self.kernels.extend(clone.map(|clone| (id, clone)));
            }
            _ if item.role() == Role::Build => {
                let program = self.programs.entry(call.subject()).or_default();
                let options = call.find(|kind| kind == Kind::Options).bytes();
                let unit = program.source.as_ref().and_then(|source| analysis(source, options));
                program.units = unit.into_iter().collect();
            }
            _ => {}
        }
    }
}

impl Program {
    fn kernel(&mut self, name: &str, memories: &mut Memories) -> Kernel {
        if self.globals.is_none() && self.units.iter().any(|unit| unit.has_globals) {
            self.globals = Some(memories.new_store(1, None));
        }
        let mut declared = self.units.iter().flat_map(|unit| &unit.kernels);
        let params = declared.find(|kernel| kernel.name == name).map(|found| found.params.clone());
        Kernel {
            name: name.into(),
            params: params.unwrap_or_default(),
            globals: self.globals.clone(),
            arguments: BTreeMap::new(),
            settings: Vec::new(),
        }
    }
}

impl Kernel {
    fn take(&mut self, position: usize, item: &Item, memories: &Memories, facts: &mut Facts) {
        let (index, memory) = match item.call.args() {
            Args::clSetKernelArg { arg_index, arg_value, .. } => {
                (arg_index, memories.get(arg_value.id()).map(|found| (arg_value.id(), found)))
            }
            Args::clSetKernelArgSVMPointer { arg_index, arg_value, .. } => {
                (arg_index, memories.at(arg_value).map(|(found, _)| (Id::NULL, found)))
            }
            Args::clSetKernelExecInfo { .. } => {
                return self.settings.extend(item.succeeded().then_some(position));
            }
            Args::clEnqueueNDRangeKernel { .. } | Args::clEnqueueTask { .. } => {
                self.launch(item.number, memories, facts);
                return facts.needs.extend(self.set_by());
            }
            Args::clCloneKernel { .. } | Args::clGetKernelWorkGroupInfo { .. } => {
                return facts.needs.extend(self.set_by());
            }
            _ => return,
        };
        facts.param = self.params.get(index as usize).cloned();
        if item.succeeded() {
            let memory = memory.map(|(id, memory)| (id, memory.clone()));
            self.arguments.insert(index, Argument { set_by: position, memory });
        }
    }

    fn set_by(&self) -> impl Iterator<Item = usize> {
        self.arguments.values().map(|argument| argument.set_by).chain(self.settings.iter().copied())
    }

    fn launch(&self, number: usize, memories: &Memories, facts: &mut Facts) {
        facts.launches = true;
        for (&index, argument) in &self.arguments {
            let Some((id, memory)) = &argument.memory else { continue };
            let param = self.params.get(index as usize).cloned();
            let writes = !memory.is_read_only() && param.as_ref().is_none_or(|it| it.may_write);
            facts.touches.push(Touch {
                access: Access::whole(memory, if writes { Mode::Modify } else { Mode::Read }),
                object: (!id.is_null()).then(|| (*id, memory.clone())),
                origin: Some(Arc::new(Origin { number, kernel: self.name.clone(), index, param })),
            });
        }
        let indirect = memories.pointers().filter(|_| !self.settings.is_empty());
        for store in indirect.map(|memory| &memory.store).chain(&self.globals) {
            let access = Access { store: store.clone(), range: 0..store.size, mode: Mode::Modify };
            facts.touches.push(Touch { access, object: None, origin: None });
        }
    }
}
