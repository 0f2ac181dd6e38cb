//! The emulated device behind a replay with `--fallback`.

use cltape_abi::ThisProcess;
use cltape_abi::outbound::Vendor;
use cltape_api::{Call, Driver, Reply};
use cltape_format::Capture;
use cltape_format::session::{Report, variable};
use cltape_mock::{Backends, Mock, Settings};
use cltape_profile::Profile;
use cltape_replay::{Emulator, Match, StartEmulator};

use crate::{report, settings};

struct Device(Mock);

impl Driver for Device {
    fn call(&self, call: &Call) -> Reply {
        self.0.call(call)
    }
}

impl Emulator for Device {
    fn is_dry(&self) -> bool {
        self.0.is_dry()
    }
}

/// `None` unless the user has asked for a fallback.
pub(crate) fn wanted(mode: Match) -> Result<Option<StartEmulator>, String> {
    use variable::{FALLBACK, MATCH, RECORD};
    if !settings::switch(FALLBACK)? {
        Ok(None)
    } else if settings::text(RECORD).is_some() {
        Err(format!(
            "{RECORD} would store emulated results as the device's; unset it or {FALLBACK}"
        ))
    } else if mode != Match::Data {
        Err(format!("{FALLBACK} needs {MATCH}=data"))
    } else {
        Ok(Some(start))
    }
}

fn start(capture: &Capture) -> Result<Box<dyn Emulator>, String> {
    let profile = Profile::of_capture(capture).map_err(|error| error.to_string())?;
    let profile = Profile { name: profile.device_names(), ..profile };
    let mut settings = Settings::dry(profile);
    settings.profile.complete();
    // The `cltape` command names the drivers that the application would have had, which may be none.
    let has_none =
        settings::text(variable::SESSION).is_some() && settings::text(variable::DRIVER).is_none();
    let drivers = Some(crate::drivers::named_or_installed())
        .filter(|drivers| !has_none && !drivers.is_empty());
    settings.backing = Some(Backends {
        engine: settings::parsed(variable::ENGINE)?.unwrap_or_default(),
        driver: drivers.map(|drivers| Box::new(Vendor::new(drivers, false)) as _),
        announce: Some(report::running),
    });
    settings.report = Box::new(|message| match message {
        Report::Warning(_) => report::report(message),
        Report::Failed(text) => report::failed(&text),
        // Replay says so itself if a launch cannot run, and most of the calls are its own.
        _ => {}
    });
    Ok(Box::new(Device(Mock::new(settings, &ThisProcess))))
}
