//! Shrinking the code of each program, and taking the user's comments and names out of it.

use anyhow::Result;
use cltape_api::{Args, Id, Kind, Role, Value};
use cltape_launcher::counted;
use cltape_source::Options;

use super::syntax::{Validator, translated};
use super::{Reducer, bisect, largest_set};
use crate::failure::Failure;
use crate::kernel::{Code, Edit};
use crate::trace::{Item, Trace, programs};

/// With more values than this, it is quicker to make many zero at once.
const FEW_VALUES: usize = 8;

/// The reduction of one program. `code` is what the best trace creates it from.
struct Program<'a, 'b> {
    reducer: &'a mut Reducer<'b>,
    id: Id,
    code: Code,
    validator: Option<Validator>,
    /// The user's names that the failure needs.
    needed_names: Vec<String>,
}

fn is_build_of(item: &Item, program: Id) -> bool {
    item.role() == Role::Build && item.call.subject() == program
}

impl Reducer<'_> {
    pub(super) fn shrink_programs(&mut self) -> Result<()> {
        let sources = self
            .best
            .trace
            .items
            .iter()
            .filter_map(|it| Some((it.result(), programs::source(it)?)));
        let (sources, mut is_stripped) = (sources.collect::<Vec<_>>(), true);
        for (id, text) in sources {
            let Some(code) = Code::read(&text) else {
                is_stripped = false;
                continue;
            };
            let mut program =
                Program { reducer: self, id, code, validator: None, needed_names: Vec::new() };
            if program.strip(&text)? {
                program.rename()?;
                program.shrink()?;
                program.rename()?;
                let Program { code, needed_names, .. } = program;
                self.remains.names.extend(needed_names.into_iter().filter(|it| code.mentions(it)));
                let lines = counted(code.text().lines().count(), "line");
                self.announce(&format!("reduced a kernel source to {lines}"));
            } else {
                is_stripped = false;
            }
        }
        self.remains.is_stripped = is_stripped;
        Ok(())
    }
}

impl Program<'_, '_> {
    fn trace(&self) -> Trace {
        self.reducer.best.trace.clone()
    }

    fn options(&self) -> Vec<u8> {
        let build = self.reducer.best.trace.items.iter().rfind(|item| is_build_of(item, self.id));
        build.map(|item| item.options().bytes().to_vec()).unwrap_or_default()
    }

    fn with_options(&self, words: &[String]) -> Trace {
        let (mut trace, text) = (self.trace(), words.join(" "));
        for build in trace.items.iter_mut().filter(|item| is_build_of(item, self.id)) {
            let value =
                if text.is_empty() { Value::Null } else { Value::from_bytes(text.as_bytes()) };
            build.set(|kind| kind == Kind::Options, value);
        }
        trace
    }

    /// The kernels that calls create from it, by name and by object.
    fn kernels(&self) -> Vec<(String, Id)> {
        let created =
            self.reducer.best.trace.items.iter().filter_map(|item| match item.call.args() {
                Args::clCreateKernel { program, kernel_name, .. } if program == self.id => {
                    Some((kernel_name.text(), item.result()))
                }
                _ => None,
            });
        created.collect()
    }

    fn unit(&self, text: &[u8]) -> Option<cltape_source::Unit> {
        let device = self.reducer.best.trace.devices().first().copied().unwrap_or_default();
        translated(self.reducer.judge.recording, device, text, &self.options())
    }

    /// Takes this code, in these calls, as the best so far if it still fails.
    fn offer(&mut self, code: Code, mut trace: Trace) -> Result<bool> {
        let text = code.text();
        if text.is_empty() || self.validator.as_ref().is_some_and(|it| !it.accepts(&text)) {
            return Ok(false);
        }
        let creates =
            |item: &&mut Item| item.result() == self.id && programs::source(item).is_some();
        for item in trace.items.iter_mut().filter(creates) {
            programs::set_source(item, text.as_bytes());
        }
        let fails = self.reducer.offer(trace)?;
        if fails {
            self.code = code;
        }
        Ok(fails)
    }

    /// Drops the comments, and expands the macros where that is safe. False if the failure needs the
    /// text as it is.
    fn strip(&mut self, text: &[u8]) -> Result<bool> {
        // With a wrong guess at a condition, the recording would not say what is correct.
        let is_safe = self.reducer.may_change_code() || !self.code.has_conditionals();
        let expanded = self.unit(text).filter(|_| is_safe).and_then(|unit| Code::read(&unit.text));
        let options = Options::parse(&self.options());
        if let Some(expanded) = expanded
            && self.offer(expanded, self.with_options(options.switches()))?
        {
            self.validator = Validator::of(&self.code.text(), &self.options());
            return Ok(true);
        }
        self.offer(self.code.clone(), self.trace())
    }

    /// Renames before the long work too, so that an interrupted reduction discloses no name.
    fn rename(&mut self) -> Result<()> {
        let base = self.code.clone();
        let declared = self.unit(base.text().as_bytes()).map(|unit| unit.declared_names);
        let mut names = base.own_names(declared.as_ref().unwrap_or(&Default::default()));
        self.reducer.remains.has_all_names |=
            declared.is_none() || self.reducer.judge.settings.keeps_names;
        if self.reducer.judge.settings.keeps_names {
            return Ok(());
        }
        names.retain(|name| !self.needed_names.contains(name));
        let (original, mut renamed) = (self.trace(), Vec::new());
        let (kernels, failure) = (self.kernels(), self.reducer.judge.failure.clone());
        let is_kernel = |name: &String| kernels.iter().any(|(kernel, _)| kernel == name);
        let mut rename = |more: &[String]| {
            let chosen = names.iter().filter(|name| renamed.contains(*name) || more.contains(name));
            let ((code, new), mut trace) =
                (base.renamed(&Vec::from_iter(chosen.cloned())), original.clone());
            for item in &mut trace.items {
                if let Args::clCreateKernel { program, kernel_name, .. } = item.call.args()
                    && let Some(name) = new.get(&kernel_name.text()).filter(|_| program == self.id)
                {
                    item.set(|kind| kind == Kind::Text, Value::from_bytes(name.as_bytes()));
                }
            }
            let before = self.reducer.judge.failure.clone();
            self.reducer.judge.failure = failure.clone().map(|failure| failure.renamed(&new));
            let renames = code == self.code || self.offer(code, trace)?;
            if renames {
                renamed.extend_from_slice(more);
            } else {
                self.reducer.judge.failure = before;
            }
            Ok(renames)
        };
        if !rename(&names)? {
            // A driver or a fault rule is most likely to care for the name of a kernel.
            let (first, rest): (Vec<_>, Vec<_>) = names.iter().cloned().partition(is_kernel);
            bisect(&rest, &mut rename)?;
            bisect(&first, &mut rename)?;
        }
        self.needed_names.extend(names.into_iter().filter(|name| !renamed.contains(name)));
        Ok(())
    }

    /// Makes as many of these edits as keep the failure. They must not depend on each other.
    fn make_many(&mut self, edits: Vec<Edit>) -> Result<()> {
        let base = self.code.clone();
        largest_set(&edits, |edits| self.offer(base.apply(edits), self.trace())).map(drop)
    }

    /// Tries the edits of a pass in turn, and asks the pass again after each that was made.
    fn make_each(&mut self, pass: impl Fn(&Code) -> Vec<Edit>) -> Result<()> {
        let (mut edits, mut next) = (pass(&self.code), 0);
        while let Some(edit) = edits.get(next) {
            let code = self.code.apply([edit]);
            if code != self.code && self.offer(code, self.trace())? {
                edits = pass(&self.code);
            } else {
                next += 1;
            }
        }
        Ok(())
    }

    fn drop_unused(&mut self) -> Result<()> {
        let kernels: Vec<_> = self.kernels().into_iter().map(|(name, _)| name).collect();
        self.make_many(self.code.without_unreachable(&kernels))?;
        self.make_many(self.code.without_unused())
    }

    fn shrink(&mut self) -> Result<()> {
        let is_build_error = matches!(self.reducer.judge.failure, Some(Failure::Error { entry, .. }) if entry.row().role == Role::Build);
        // Any mistake in the source would keep such an error, unless something tells them apart.
        let is_judged =
            !is_build_error || self.validator.is_some() || self.reducer.judge.knows_the_error();
        if !is_judged || !self.reducer.may_change_code() {
            self.reducer.remains.has_all_statements = true;
            return Ok(());
        }
        self.drop_options()?;
        self.make_many(self.code.separations())?;
        if self.reducer.judge.is_wrong_result() {
            self.make_many(self.code.initialisations())?;
        }
        loop {
            let before = self.code.clone();
            self.drop_statements()?;
            let zeroings = self.code.zeroings();
            self.make_many(if zeroings.len() > FEW_VALUES { zeroings } else { Vec::new() })?;
            self.drop_unused()?;
            self.make_each(Code::unwrappings)?;
            self.make_each(Code::simplifications)?;
            self.drop_unused()?;
            self.drop_parameters()?;
            self.make_many(self.code.without_annotations())?;
            if self.code == before {
                return Ok(());
            }
        }
    }

    fn drop_options(&mut self) -> Result<()> {
        let options = String::from_utf8_lossy(&self.options()).into_owned();
        let words: Vec<_> = options.split_whitespace().map(String::from).collect();
        // The language stays, since the reference and clang would read another.
        let optional: Vec<_> = words.iter().filter(|it| !it.starts_with("-cl-std")).collect();
        largest_set(&optional, |dropped| {
            let left: Vec<_> = words.iter().filter(|it| !dropped.contains(it)).cloned().collect();
            self.reducer.offer(self.with_options(&left))
        })?;
        Ok(())
    }

    /// Callers come first, since each call that goes may take whole functions with it.
    fn drop_statements(&mut self) -> Result<()> {
        for name in self.code.functions().into_iter().rev().map(|function| function.name) {
            let before = self.code.len();
            for depth in 0.. {
                let function = self.code.functions().into_iter().find(|it| it.name == name);
                match function.and_then(|it| self.code.without_statements(&it, depth)) {
                    Some(edits) => self.make_many(edits)?,
                    None => break,
                }
            }
            if self.code.len() < before {
                self.drop_unused()?;
            }
        }
        Ok(())
    }

    /// A kernel's parameter goes with the calls that set it.
    fn drop_parameters(&mut self) -> Result<()> {
        for at in (0..self.code.functions().len()).rev() {
            let mut tried = usize::MAX;
            while let Some(function) = self.code.functions().get(at)
                && let Some((index, edit)) =
                    self.code.unused_parameters(function).into_iter().find(|it| it.0 < tried)
            {
                let (mut trace, mut kernels) = (self.trace(), self.kernels());
                kernels.retain(|(name, _)| *name == function.name);
                trace.items.retain_mut(|item| {
                    let is_own = kernels.iter().any(|&(_, id)| id == item.call.subject());
                    let set = item.call.argument_index().filter(|&it| is_own && it >= index as u64);
                    if let Some(later) = set.filter(|&it| it > index as u64) {
                        item.call.values[1] = Value::Int(later - 1);
                    }
                    set != Some(index as u64)
                });
                self.offer(self.code.apply([&edit]), trace)?;
                tried = index;
            }
        }
        Ok(())
    }
}
