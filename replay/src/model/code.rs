//! The keys of sources and included files, in which comments and white space do not count.

use std::borrow::Cow;
use std::sync::Arc;

use cltape_api::{Call, Kind};
use cltape_source::{Include, Options, layout, normalize};
use cltape_state::Analyses;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::Model;
use super::binary::Binaries;
use crate::key::{Detail, Key, Keyer};

/// What the models of one capture have learned about its programs.
#[derive(Default)]
pub(crate) struct KnownPrograms {
    pub(super) analyses: Arc<Analyses>,
    pub(super) binaries: Mutex<Binaries>,
    /// Results by the hash of their input. An application often builds one source many times.
    keys: Mutex<FxHashMap<Key, Key>>,
}

impl KnownPrograms {
    /// Whether the capture must be read again, for each binary to count as its source throughout.
    pub(crate) fn has_late_binaries(&self) -> bool {
        self.binaries.lock().were_learned_late()
    }

    pub(crate) fn has_loaded_binaries(&self) -> bool {
        self.binaries.lock().were_loaded
    }

    fn remembered(&self, input: Key, compute: impl FnOnce() -> Key) -> Key {
        *self.keys.lock().entry(input).or_insert_with(compute)
    }
}

impl Model {
    /// A source as the capture would hold it, without what the rules leave out.
    pub(super) fn source_text<'a>(&self, source: &'a [u8]) -> Cow<'a, [u8]> {
        self.compared(self.rules.source(source))
    }

    /// The key of a [`source_text`](Model::source_text). Only the hash of a redacted one is known.
    pub(super) fn code_key(&self, text: &[u8]) -> Key {
        let raw = Key::of(text);
        if self.hides_sources {
            raw
        } else {
            self.known.remembered(raw, || Key::of(normalize(text)))
        }
    }

    /// Adds the files that a build includes, and the part of its layout that the program can observe.
    pub(super) fn key_files(&self, build: &Call, includes: &[Include], keyer: &mut Keyer) {
        let mut files = includes.to_vec();
        for file in &mut files {
            file.content = file.content.as_deref().map(|content| self.source_text(content).into());
            let (Include { name, content, .. }, is_report) = (&*file, file.is_report());
            let key = content
                .as_ref()
                .map(|text| if is_report { Key::of(text) } else { self.code_key(text) });
            keyer.field((name, key), || {
                let detail = content
                    .as_deref()
                    .map_or(Detail::Text("not found".into()), |it| Detail::Source(it.into()));
                let name = format!("the included file {name:?}");
                (if is_report { "the search for included files".into() } else { name }, detail)
            });
        }
        let source = self.tracker.program(build.subject()).and_then(|it| it.source.as_ref());
        let Some(source) = source.filter(|_| !self.hides_sources) else { return };
        let source = self.source_text(&source.text);
        let options = self.rules.options(build.find(|kind| kind == Kind::Options).bytes());
        let contents = Vec::from_iter(files.iter().filter_map(|file| file.content.as_deref()));
        let key = self.known.remembered(Key::of((&source, &options, &contents)), || {
            layout((&source, &Options::parse(options.as_bytes()), &files)).into()
        });
        keyer.field(key, || {
            let name =
                "the layout of the source, which the program can observe (as with __LINE__),";
            (name.into(), Detail::Source([&source[..], &contents.concat()].join(&b'\n').into()))
        });
    }
}
