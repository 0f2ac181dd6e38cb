//! Building, compiling and linking.

use std::sync::Arc;

use cltape_api::{Bytes, Id, Ids, Kind, Notice, Value, cl};
use cltape_profile::Check;
use cltape_source::Options;
use parking_lot::MutexGuard;

use super::module::{Logged, Module, log};
use super::options::{Dialect, has_version};
use super::piece::Piece;
use super::warnings::Warnings;
use super::{Build, Program};
use crate::checks::Refusal;
use crate::machine::Device;
use crate::request::{Rejection, Request, Result, check, reject, require};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stage {
    Build,
    Compile,
    Link,
}

/// A name to include, and its source.
pub(crate) type Header = (String, Arc<[u8]>);

/// What one device is to build.
enum Input {
    Source(Arc<[u8]>, Dialect),
    Pieces(Vec<Arc<Piece>>),
    /// With this log.
    Refused(Check, String),
}

impl Request<'_> {
    pub(crate) fn headers(&self, programs: &[Id], names: &Value) -> Result<Vec<Header>> {
        let agree = names.is_null() == programs.is_empty() && names.blobs().len() == programs.len();
        require!(agree, ListMalformed, "the names of the headers disagree with their count");
        let header =
            |(&id, name): (&Id, &Option<Bytes>)| match (name, &self.get::<Program>(id)?.source) {
                (Some(name), Some(source)) => {
                    Ok((String::from_utf8_lossy(name).into_owned(), source.clone()))
                }
                (None, _) => reject!(PointerNull, "the name of a header is NULL"),
                (_, None) => reject!(ProgramKind, "the header {id} has no source"),
            };
        programs.iter().zip(names.blobs()).map(header).collect()
    }

    pub(crate) fn build(
        &mut self,
        stage: Stage,
        listed: &[Id],
        written: &[u8],
        headers: &[Header],
    ) -> Result {
        let (id, options) = (self.call.subject(), Options::parse(written));
        let program = self.get::<Program>(id)?;
        let is_in_use = self.state.objects.counts(id).is_some_and(|(_, holds)| holds > 0);
        check!(self, !is_in_use, BuildWithKernels, "{id} has kernels, or is being built");
        let mut inputs = Vec::new();
        for device in if listed.is_empty() { program.devices() } else { listed.into() } {
            let Some(build) = program.build(device) else {
                reject!(OtherDevice, "{device} is not a device of {id}")
            };
            let root = self.root(device).unwrap_or(self.device);
            self.check_options(&options, stage, root)?;
            let input = match (&program.source, &build.module) {
                (Some(source), _) => self.source_input(source, &options, root)?,
                (None, Some(module)) if stage == Stage::Build => {
                    Input::Pieces(module.pieces.clone())
                }
                _ => reject!(ProgramKind, "{id} has no source"),
            };
            inputs.push((device, input));
        }
        self.make(id, stage, written, headers, inputs)
    }

    fn source_input(
        &self,
        source: &Arc<[u8]>,
        options: &Options,
        device: &Device,
    ) -> Result<Input> {
        let has_compiler = device.int(cl::CL_DEVICE_COMPILER_AVAILABLE) != 0;
        check!(self, has_compiler, CompilerMissing, "{device} has no compiler");
        let dialect = Dialect::new(options, device);
        if has_version(device, dialect.version) || self.waives(Check::LanguageVersion) {
            return Ok(Input::Source(source.clone(), dialect));
        }
        let (major, minor) = dialect.version;
        let reason = format!("{device} has no OpenCL C {major}.{minor}");
        if self.carries_on(Check::LanguageVersion, &reason) {
            return Ok(Input::Source(source.clone(), dialect));
        }
        Ok(Input::Refused(Check::LanguageVersion, log(reason)))
    }

    pub(crate) fn link(&mut self, listed: &[Id], written: &[u8], programs: &[Id]) -> Result {
        require!(!programs.is_empty(), ListMalformed, "there is nothing to link");
        let devices: Ids = if listed.is_empty() { self.context_devices() } else { listed }.into();
        let mut inputs = Vec::new();
        for &device in &devices {
            self.check_in_context(device)?;
            let root = self.root(device).unwrap_or(self.device);
            check!(
                self,
                root.int(cl::CL_DEVICE_LINKER_AVAILABLE) != 0,
                LinkerMissing,
                "{root} has no linker"
            );
            self.check_options(&Options::parse(written), Stage::Link, root)?;
            let mut objects = Vec::new();
            for &id in programs {
                let module =
                    self.get::<Program>(id)?.build(device).and_then(|build| build.module.as_ref());
                objects.extend(
                    module.filter(|module| module.kind != cl::CL_PROGRAM_BINARY_TYPE_EXECUTABLE),
                );
            }
            // A device that none of them is compiled for is left out.
            if !objects.is_empty() {
                require!(
                    objects.len() == programs.len(),
                    ProgramKind,
                    "some programs are not compiled for {device}"
                );
                let pieces = objects.iter().flat_map(|module| module.pieces.iter().cloned());
                inputs.push((device, Input::Pieces(pieces.collect())));
            }
        }
        require!(!inputs.is_empty(), ProgramKind, "no program is a compiled object or a library");
        let builds = devices.iter().map(|&device| self.unbuilt(device, None)).collect();
        let id = self.create(&[self.context()], Program { source: None, builds });
        self.make(id, Stage::Link, written, &[], inputs)
    }

    /// Does the work with the lock released, and then calls the application back.
    fn make(
        &mut self,
        id: Id,
        stage: Stage,
        written: &[u8],
        headers: &[Header],
        inputs: Vec<(Id, Input)>,
    ) -> Result {
        let options = Options::parse(written);
        let makes_library = options.switches().iter().any(|switch| switch == "-create-library");
        let (kind, failed) = match stage {
            Stage::Build => (cl::CL_PROGRAM_BINARY_TYPE_EXECUTABLE, Check::BuildFailed),
            Stage::Compile => (cl::CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT, Check::CompileFailed),
            Stage::Link if makes_library => (cl::CL_PROGRAM_BINARY_TYPE_LIBRARY, Check::LinkFailed),
            Stage::Link => (cl::CL_PROGRAM_BINARY_TYPE_EXECUTABLE, Check::LinkFailed),
        };
        let headers: Vec<_> =
            headers.iter().map(|(name, source)| (name.as_str(), &source[..])).collect();
        let (mock, mut outcome) = (self.mock, Ok(()));
        self.state.objects.hold(id);
        for (device, input) in inputs {
            let root = self.root(device).unwrap_or(self.device);
            let check = match input {
                Input::Refused(check, _) if stage == Stage::Build => check,
                _ => failed,
            };
            if let Some(build) = self.build_mut(id, device) {
                (build.status, build.options) = (cl::CL_BUILD_IN_PROGRESS, written.into());
            }
            let (function, checker) = (self.call.row().symbol(), mock.checker.as_ref());
            let refusal = Refusal { device: root, ..self.refusal(check) };
            let carries_on = checker.is_some_and(|checker| checker.carries_on(&refusal));
            let source =
                if let Input::Source(source, _) = &input { source.clone() } else { Arc::default() };
            // The second attempt of a run that carries on has no new errors to tell of.
            let (mut first_log, mut warnings) = (None, String::new());
            let made = MutexGuard::unlocked(&mut self.state, || {
                let pieces = match input {
                    Input::Source(source, dialect) => {
                        let mut piece = Piece::new(&source, &options, &headers, dialect, root)?;
                        match piece.diagnose(mock, root, Warnings::new(&options, mock)) {
                            Err(log) if carries_on => {
                                (first_log, piece) = (Some(log), piece.permissive())
                            }
                            diagnosed => warnings = diagnosed?,
                        }
                        vec![Arc::new(piece)]
                    }
                    Input::Pieces(pieces) => pieces,
                    Input::Refused(_, log) => return Err(log),
                };
                Module::new(mock, root, kind, pieces)
            });
            let errors = first_log.as_ref().or(made.as_ref().err()).filter(|_| check == failed);
            if let Some((checker, log)) = checker.zip(errors) {
                checker.build_failed(function, log, &String::from_utf8_lossy(&source));
            }
            if let Err(log) = &made {
                let with = |text| log.lines().find(|line| line.contains(text));
                let line = with("error: ").or(with("error")).or(log.lines().next());
                outcome =
                    Err(Rejection::Check(check, line.unwrap_or("the log is empty").to_owned()));
            }
            let replaced = self.build_mut(id, device).map(|build| build.end(made, warnings));
            MutexGuard::unlocked(&mut self.state, || drop(replaced));
        }
        self.state.let_go(id);
        if let Some(callback) = self.call.find(|kind| matches!(kind, Kind::Callback(..))).callback()
        {
            MutexGuard::unlocked(&mut self.state, || callback.notify(Notice::Object(id)));
        }
        outcome
    }

    fn build_mut(&mut self, id: Id, device: Id) -> Option<&mut Build> {
        self.state.find_mut::<Program>(id)?.builds.iter_mut().find(|build| build.device == device)
    }
}

impl Build {
    /// Gives the module that it had, since dropping one calls the backing driver.
    fn end(&mut self, made: Logged<Module>, warnings: String) -> Option<Arc<Module>> {
        self.status = if made.is_ok() { cl::CL_BUILD_SUCCESS } else { cl::CL_BUILD_ERROR };
        self.log = made.as_ref().err().cloned().unwrap_or(warnings);
        std::mem::replace(&mut self.module, made.ok().map(Arc::new))
    }
}
