//! One source as the device's compiler sees it, and whether that compiler would accept it.

use cltape_source::{Options, Unit, read_preprocessed, translate};

use super::clang::{self, Input};
use super::language::{self, Missing};
use super::module::{Logged, log};
use super::options::Dialect;
use super::warnings::{Warnings, is_clangs_alone};
use super::{diagnostics, macros};
use crate::Shared;
use crate::backing::Backing;
use crate::machine::Device;

/// One source of a module. A linked module has several.
pub(super) struct Piece {
    pub(super) unit: Unit,
    pub(super) dialect: Dialect,
    /// clang has accepted it.
    pub(super) is_diagnosed: bool,
    /// The user's own text with its includes pasted in, if clang preprocessed it.
    written: Option<Vec<u8>>,
    /// clang is to accept everything in it, whether or not the device has that.
    is_permissive: bool,
}

impl Piece {
    /// Preprocesses a source: with clang if it is installed, and otherwise with our own preprocessor.
    pub(super) fn new(
        source: &[u8],
        options: &Options,
        headers: &[(&str, &[u8])],
        dialect: Dialect,
        device: &Device,
    ) -> Logged<Piece> {
        let target = macros::target(device, &dialect);
        let (mut unit, written) = match clang::find().filter(|_| clang::can_embed(headers)) {
            Some(clang) => {
                let input = Input { source, options, headers, predefined: &target.predefined };
                let (expanded, written) = input.preprocess(clang, dialect.standard())?;
                (read_preprocessed(&expanded, target.pointer_size).map_err(log)?, Some(written))
            }
            None => (translate(source, options, headers, &target).map_err(log)?, None),
        };
        // After `#undef M_PI` that is the program's own name, but the next compiler defines it again.
        let mut own =
            Vec::from_iter(unit.declared_names.iter().filter(|it| macros::is_constant(it)));
        own.sort();
        let undefine = own.iter().flat_map(|name| format!("#undef {name}\n").into_bytes());
        unit.text.splice(..0, Vec::from_iter(undefine));
        Ok(Piece { unit, dialect, is_diagnosed: false, written, is_permissive: false })
    }

    /// `text` is that of the piece that the binary was made from.
    pub(super) fn from_binary(text: Vec<u8>, dialect: Dialect, device: &Device) -> Option<Piece> {
        let unit =
            Unit { text: text.clone(), ..read_preprocessed(&text, device.pointer_size()).ok()? };
        Some(Piece { unit, dialect, is_diagnosed: false, written: None, is_permissive: false })
    }

    /// Fails if the device would refuse the source, with a log that has every reason. Otherwise
    /// gives the log of its warnings.
    pub(super) fn diagnose(
        &mut self,
        mock: &Shared,
        device: &Device,
        warnings: Warnings,
    ) -> Logged<String> {
        let (version, who) = (self.dialect.version, device.to_string());
        let missing = language::missing(&self.unit, &device.info, version, &who);
        let line = |Missing { at, message, .. }: &Missing| log(format_args!("{at}: {message}"));
        let Some(clang) = clang::find() else {
            return if missing.is_empty() {
                Ok(String::new())
            } else {
                Err(missing.iter().map(line).collect())
            };
        };
        let (text, arguments) = self.with_prelude(device, &diagnostics::poison(&missing));
        let checked = clang::check(clang, &text, arguments, warnings);
        let (Ok(said) | Err(said)) = &checked;
        let (said, has_failed) = warnings.apply(said, &|text| is_clangs_alone(text, device));
        let remedy = |name: &str| language::remedy(name, &device.info, version, &who);
        let rewritten = diagnostics::rewrite(&said, &missing, &remedy);
        if checked.is_ok() && !has_failed {
            self.is_diagnosed = true;
            return missing.first().map_or(Ok(rewritten), |first| Err(line(first)));
        }
        let is_vendors = |name: &&str| missing.is_empty() && clang::is_vendors(name, device);
        if let Some(name) = diagnostics::undeclared(&said).find(is_vendors) {
            mock.warn(format!(
                "cltape does not know '{name}', which {device} may well have, so it cannot tell \
                 whether the device would build this program"
            ));
            return Ok(String::new());
        }
        Err(rewritten)
    }

    /// The same code for a compiler that has every optional feature. The macros that the source has
    /// seen are still the device's.
    pub(super) fn permissive(self) -> Piece {
        Piece { is_permissive: true, ..self }
    }

    /// A text that needs no other file, and the arguments with which clang compiles it for the device.
    pub(super) fn for_clang(&self, device: &Device) -> cltape_engine::Unit {
        let (text, arguments) = self.with_prelude(device, "");
        let written = self.written.as_ref().filter(|_| self.is_permissive).cloned();
        cltape_engine::Unit { text, written, arguments }
    }

    fn with_prelude(&self, device: &Device, more: &str) -> (Vec<u8>, Vec<String>) {
        let (prelude, arguments) = clang::language(device, &self.dialect, self.is_permissive);
        // A permissive prelude defines other macros, so the source must not be preprocessed again.
        let text = self.written.as_ref().filter(|_| !self.is_permissive).unwrap_or(&self.unit.text);
        ([prelude.as_bytes(), more.as_bytes(), text].concat(), arguments)
    }

    /// What the device has for this source and the backing driver has not.
    pub(super) fn missing_from(&self, backing: &Backing, device: &Device) -> Option<String> {
        let missing =
            language::missing(&self.unit, &backing.info, self.dialect.version, &backing.name);
        let is_beyond = |name: &&String| device.has(name) && !backing.info.has_extension(name);
        match missing.first() {
            Some(Missing { at, message, .. }) => Some(format!("{at}: {message}")),
            None => Some(format!(
                "{} lacks {}",
                backing.name,
                self.unit.enabled.iter().find(is_beyond)?
            )),
        }
    }
}
