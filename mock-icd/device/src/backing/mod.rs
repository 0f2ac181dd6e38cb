//! What compiles and runs the emulated device's kernels: a real driver, or cltape's own engine.

mod driver;
mod engine;

use std::any::Any;
use std::fmt;
use std::str::FromStr;
use std::sync::{Arc, OnceLock};

use cltape_api::{Driver, Host};
use cltape_clang::Clang;
use cltape_engine::{Outcome, Program, Unit};

pub(crate) use self::driver::Backing;
use self::driver::Failure;
use self::engine::LazyProgram;
use crate::checks::Conditions;
use crate::command::Launch;
use crate::machine::Device;

/// Which of the two runs the kernels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Engine {
    /// The driver, and clang for what the driver cannot build or run.
    #[default]
    Auto,
    Clang,
    Driver,
}

/// Is told the name of a kernel as it starts. What it gives is dropped when the kernel ends.
pub type Announce = fn(&str) -> Option<Box<dyn Any>>;

/// The ways to run kernels.
#[derive(Default)]
pub struct Backends {
    pub engine: Engine,
    /// It is first called for the first build.
    pub driver: Option<Box<dyn Driver>>,
    pub announce: Option<Announce>,
}

/// Loading a driver is slow, and a program that only asks about devices does not need one.
pub(crate) struct LazyBackends {
    driver: Option<Arc<dyn Driver>>,
    may_use_clang: bool,
    is_checked: bool,
    announce: Option<Announce>,
    opened: OnceLock<Result<Arc<Backing>, String>>,
}

/// One source of a program, in the form that each of the two takes.
pub(crate) struct Source<'a> {
    /// The preprocessed text, and its options.
    pub(crate) for_driver: (&'a [u8], String),
    pub(crate) for_clang: Unit,
}

/// A built program, on the driver, on the engine or on both.
pub(crate) struct Executable {
    on_driver: Option<driver::Program>,
    /// Where the driver has the program, the engine builds it only for a launch that needs that.
    on_engine: Option<LazyProgram>,
    announce: Option<Announce>,
}

pub(crate) struct BuildFailure {
    pub(crate) log: String,
    /// Why the device may well have built the program, and what the user can do.
    pub(crate) caveat: Option<String>,
}

impl Engine {
    pub const ALL: [Engine; 3] = [Engine::Auto, Engine::Clang, Engine::Driver];

    pub fn name(self) -> &'static str {
        match self {
            Engine::Auto => "auto",
            Engine::Clang => "clang",
            Engine::Driver => "driver",
        }
    }
}

impl fmt::Display for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Engine {
    type Err = String;

    fn from_str(text: &str) -> Result<Engine, String> {
        let found = Engine::ALL.into_iter().find(|engine| engine.name() == text);
        found.ok_or_else(|| format!("{text:?} is not an engine; use auto, clang or driver"))
    }
}

/// The clang for the engine, or why the engine cannot run here.
pub fn engine_clang() -> Result<&'static Clang, &'static str> {
    cltape_engine::host_support().and_then(|()| Clang::shared())
}

impl LazyBackends {
    /// With no backends the run is dry. Only the engine can check kernels.
    pub(crate) fn new(backends: Option<Backends>, is_checked: bool) -> LazyBackends {
        let may_use_clang = backends.as_ref().is_some_and(|it| it.engine != Engine::Driver);
        let Backends { engine, driver, announce } = backends.unwrap_or_default();
        let needs_clang = engine == Engine::Clang || (is_checked && may_use_clang);
        let driver = driver.filter(|_| !needs_clang).map(Arc::from);
        LazyBackends { driver, may_use_clang, is_checked, announce, opened: OnceLock::new() }
    }

    fn opened(&self) -> Option<&Result<Arc<Backing>, String>> {
        let driver = self.driver.as_ref()?;
        Some(self.opened.get_or_init(|| Backing::open(driver).map(Arc::new)))
    }

    fn driver(&self) -> Option<&Arc<Backing>> {
        self.opened()?.as_ref().ok()
    }

    fn clang(&self) -> Option<&'static Clang> {
        self.may_use_clang.then(engine_clang)?.ok()
    }

    /// Waits for the launches that were [deferred](Executable::defer).
    pub(crate) fn wait_for_deferred(&self) {
        if let Some(Ok(driver)) = self.opened.get() {
            driver.wait_for_deferred(|name| self.announce.map(|announce| announce(name)));
        }
    }

    pub(crate) fn has_driver(&self) -> bool {
        self.opened.get().is_some()
    }

    /// Whether no kernel can run. `warn` is told why, unless that is by choice.
    pub(crate) fn is_dry(&self, warn: impl FnOnce(String)) -> bool {
        if self.driver().is_some() || self.clang().is_some() {
            return false;
        }
        let of_driver =
            self.opened().and_then(|opened| opened.as_deref().err().map(String::as_str));
        let of_clang = self.may_use_clang.then(engine_clang).and_then(Result::err);
        match (of_driver, of_clang) {
            (Some(cause), _) => {
                warn(format!("{cause}, so this run is dry; install pocl to run kernels"))
            }
            (_, Some(cause)) => {
                warn(format!("{cause}, so this run is dry; install clang to run kernels"))
            }
            _ => {}
        }
        true
    }

    /// Gives `None` unless it is to make an executable. The run must not be dry. `missing_from` tells what
    /// the device has for this program and a driver has not.
    pub(crate) fn build(
        &self,
        sources: Vec<Source>,
        missing_from: &dyn Fn(&Backing) -> Option<String>,
        device: &Device,
        is_executable: bool,
    ) -> Result<Option<Executable>, BuildFailure> {
        let (texts, units): (Vec<_>, _) =
            sources.into_iter().map(|it| (it.for_driver, it.for_clang)).unzip();
        let lazy = LazyProgram::new(units, device, self.is_checked);
        let built = |on_driver, on_engine| {
            Ok(is_executable.then_some(Executable {
                on_driver,
                on_engine,
                announce: self.announce,
            }))
        };
        let mut failure = None;
        let needs_engine = || {
            device.pointer_size() == 4
                && self.clang().is_some_and(|clang| lazy.needs_narrow_pointers(clang))
        };
        if let Some(driver) = self.driver().filter(|_| !needs_engine()) {
            let made = match is_executable {
                true => driver.build(&texts).map(Some),
                false => driver.compile(&texts).map(|_| None),
            };
            match made {
                Ok(program) => return built(program, self.may_use_clang.then_some(lazy)),
                Err(log) => {
                    let lack = missing_from(driver);
                    let help =
                        if self.may_use_clang { "install clang" } else { "try --engine clang" };
                    let caveat =
                        lack.map(|lack| format!("({lack}); {help}, another --driver, or --dry"));
                    failure = Some(BuildFailure { log, caveat });
                }
            }
        }
        let Some(clang) = self.clang() else { return failure.map_or(Ok(None), Err) };

        let made = if is_executable { lazy.usual(clang).map(drop) } else { lazy.compile(clang) };
        match (made, failure) {
            (Ok(()), _) => built(None, Some(lazy)),
            // The driver had all that the program needs, so the mistake is the program's.
            (Err(_), Some(failure @ BuildFailure { caveat: None, .. })) => Err(failure),
            (Err(log), _) => {
                let caveat = cltape_engine::own_failure(&log).map(|cause| format!("({cause})"));
                Err(BuildFailure { log, caveat })
            }
        }
    }
}

impl Executable {
    /// The size of the program's variables in global memory, if the engine can build it.
    pub(crate) fn variable_bytes(&self) -> Option<u64> {
        Some(self.on_engine.as_ref()?.usual(engine_clang().ok()?).ok()?.variable_bytes())
    }

    /// Starts a launch that the application has no event for, if it need not be waited for now.
    pub(crate) fn defer(&self, launch: &Launch, host: &dyn Host) -> bool {
        self.on_driver.as_ref().is_some_and(|program| program.defer(launch, host))
    }

    /// `checks` needs a checked run. The error says why the kernel was not run.
    pub(crate) fn launch(
        &self,
        launch: &Launch,
        host: &dyn Host,
        checks: Option<&Conditions>,
    ) -> Result<Outcome, String> {
        let _running = self.announce.and_then(|announce| announce(&launch.code.name));
        let refusal = match self.on_driver.as_ref().map(|program| program.launch(launch, host)) {
            Some(Ok(())) => return Ok(Outcome::default()),
            Some(Err(Failure::Broke(cause))) => return Err(cause),
            Some(Err(Failure::Refused(cause))) => Some(cause),
            None => None,
        };
        let Some(lazy) = &self.on_engine else { return Err(refusal.unwrap_or_default()) };
        // The driver and the engine would each have their own copy of the program's variables.
        let may_run = |usual: &Program| refusal.is_none() || !usual.has_program_variables();
        match engine_clang() {
            Ok(clang) if lazy.usual(clang).is_ok_and(may_run) => {
                engine::launch(lazy.for_kernel(&launch.code, clang)?, launch, host, checks)
            }
            _ => Err(refusal.unwrap_or_default()),
        }
    }
}
