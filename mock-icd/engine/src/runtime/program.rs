//! A loaded program, and the start and end of a launch.

use std::io::Write;
use std::path::Path;

use libloading::Library;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::fibers::Fibers;
use super::float_mode::FloatMode;
use super::memory::{Block, Memory};
use super::races::Races;
use super::schedule::Group;
use super::{Entry, HOOKS, Run};
use crate::layout::{Layout, Storage, Waiting, word};
use crate::{Launch, Outcome, Space, Target, Unit, builtins};

/// Each has its own program-scope variables, and runs one launch at a time.
pub struct Program {
    pub(super) layout: Layout,
    pub(super) target: Target,
    /// The text of each unit, for the lines that findings show.
    pub(super) sources: Vec<Unit>,
    kernels: FxHashMap<String, (usize, Entry)>,
    /// The lock also guards the library's variables, which include `local` ones.
    memory: Mutex<Memory>,
    _library: Library,
}

/// What launches reuse, since it is slow to make.
#[derive(Default)]
struct Workspace {
    fibers: Fibers,
    frames: Block,
    races: Races,
    group: Group,
}

static IDLE: Mutex<Vec<Workspace>> = Mutex::new(Vec::new());

/// Loads a copy of its own, since the same file would be the same library with the same variables.
fn open(code: &[u8], folder: Option<&Path>) -> Result<Library, Box<dyn std::error::Error>> {
    // The temporary folder is the second choice, since some systems forbid code there.
    let own = folder.and_then(|folder| tempfile::NamedTempFile::new_in(folder).ok());
    let mut file = own.map_or_else(tempfile::NamedTempFile::new, Ok)?;
    file.write_all(code)?;
    // SAFETY: the library has no initialisers.
    unsafe { Library::new(file.path()) }.map_err(|error| match std::error::Error::source(&error) {
        Some(cause) => cause.to_string().into(),
        None => error.into(),
    })
}

impl Program {
    pub(crate) fn load(
        code: &[u8],
        folder: Option<&Path>,
        layout: Layout,
        target: Target,
        sources: Vec<Unit>,
    ) -> Result<Program, Box<dyn std::error::Error>> {
        let library = open(code, folder)?;
        // SAFETY: the lowering defines both as tables of pointers.
        let (imports, variables) = unsafe {
            (
                *library.get::<*mut *const ()>("cltape_imports")?,
                *library.get::<*const usize>("cltape_variables")?,
            )
        };
        for (index, name) in layout.imports.iter().enumerate() {
            let hook = HOOKS.iter().find(|hook| hook.name == name).map(|hook| hook.function);
            let function =
                hook.or_else(|| builtins::import(name)).ok_or(format!("{name} is missing"))?;
            // SAFETY: the table has a slot for each import.
            unsafe { imports.add(index).write(function) };
        }
        let mut kernels = FxHashMap::default();
        for (index, kernel) in layout.kernels.iter().enumerate() {
            // SAFETY: the lowering gives every entry point this type.
            let entry = unsafe { *library.get::<Entry>(format!("cltape_kernel_{index}"))? };
            kernels.insert(kernel.name.clone(), (index, entry));
        }
        let memory = Memory::new(&layout, |storage| match storage {
            // SAFETY: with tags, the table has a slot for each such variable.
            Storage::Table(index) if layout.is_tagged => unsafe { variables.add(index).read() },
            _ => 0,
        });
        Ok(Program {
            layout,
            target,
            sources,
            kernels,
            memory: Mutex::new(memory),
            _library: library,
        })
    }

    /// Whether a launch can leave something behind in the program.
    pub fn has_program_variables(&self) -> bool {
        self.layout.variables.iter().any(|variable| variable.space == Space::Global)
    }

    /// The size of the variables in global memory that the kernels use.
    pub fn variable_bytes(&self) -> u64 {
        let global = self.layout.variables.iter().filter(|it| it.space == Space::Global);
        global.map(|variable| variable.size).sum()
    }

    /// The error says why the kernel was not run.
    ///
    /// # Safety
    /// Each buffer must be memory that stays mapped, and to which no Rust reference exists. Unless
    /// the program was built for checks, the kernel must stay within its memory.
    pub unsafe fn launch(&self, launch: &Launch) -> Result<Outcome, String> {
        let mut workspace = IDLE.lock().pop().unwrap_or_default();
        let outcome = self.launch_in(launch, &mut workspace);
        IDLE.lock().push(workspace);
        outcome
    }

    fn launch_in(&self, launch: &Launch, workspace: &mut Workspace) -> Result<Outcome, String> {
        let Workspace { fibers, frames, races, group } = workspace;
        let &(index, entry) = self.kernels.get(launch.kernel).ok_or("clang did not compile it")?;
        let (kernel, range) = (&self.layout.kernels[index], &launch.range);
        let checks = launch.checks.copied().unwrap_or_default();
        let items =
            range.local.into_iter().try_fold(1u64, u64::checked_mul).filter(|&of| of <= 1 << 14);
        let items = items.ok_or("its work-groups have more than 16384 work-items")? as usize;
        let (at_once, stacks, frame_bytes) = match kernel.waiting {
            Waiting::Never => (1, 1, 0),
            Waiting::InSteps { frame_bytes } => (items, 1, frame_bytes),
            Waiting::OnStacks => (items, items, 0),
        };
        fibers.prepare(stacks, kernel.frame_bytes)?;
        let frames = frames.reserve(frame_bytes.saturating_mul(items as u64))?;

        let mut memory = self.memory.lock();
        memory.bind(self, kernel, launch, at_once)?;
        if checks.races {
            races.begin_launch(items, self.target.sub_group_size);
            memory.watch_races(kernel, races)?;
        }
        let mut run = Run {
            program: self,
            kernel,
            launch,
            checks,
            entry,
            words: [0; _],
            garbage: [checks.garbage; _],
            memory: &mut memory,
            races,
            group,
            reports: Default::default(),
            printed: Vec::new(),
        };
        run.words[word::FRAMES] = frames as u64;
        run.words[word::IMAGES] = run.memory.images.as_mut_ptr() as u64;
        run.words[word::DIMENSIONS] = range.dimensions as u64;
        run.set_words(word::GLOBAL_SIZE, range.global);
        run.set_words(word::GLOBAL_OFFSET, range.offset);
        run.set_words(word::ENQUEUED_LOCAL_SIZE, range.local);
        run.set_words(word::GROUPS, range.groups());
        run.words[word::LEAST_HALF] = if checks.keep_denormals { 0 } else { 0x400 };
        // Zero is too common a value to look for.
        run.words[word::UNWRITTEN] =
            if checks.garbage == 0 { 0x7f9e_3779 } else { checks.garbage.into() };
        {
            // The host's mode would flush doubles too, and a device need not flush floats.
            let _mode =
                FloatMode::enter(self.target.single, checks.keep_denormals || kernel.uses_double);
            run.all_groups(fibers);
            run.note_underflow(0, 0);
        }
        let touched = if launch.checks.is_some() { run.memory.touched() } else { Vec::new() };
        let is_repeatable = !self.has_program_variables();
        Ok(Outcome { findings: run.reports.findings, touched, printed: run.printed, is_repeatable })
    }
}
