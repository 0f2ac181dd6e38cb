//! Finding the files that a program includes.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use crate::limits;
use crate::options::{self, Options};
use crate::preprocess::{self, Files};
use crate::syntax;

/// One `#include` met in a program.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Include {
    /// As written between the quotes or angle brackets. For a computed include that does not
    /// expand to a file name, what it does expand to.
    pub name: String,
    /// The index of the including `Include` in the list, or `None` for the main source.
    pub from: Option<usize>,
    /// `None` if the file was not found.
    pub content: Option<Vec<u8>>,
}

type Fallback<'a> = dyn FnMut(Option<&str>, &str) -> Option<Vec<u8>> + 'a;

/// Every file that `source` may include on some device, in the order met, each pair of includer
/// and name once. A file that includes itself, however indirectly, is not listed further.
///
/// A name is looked for in `headers` (those embedded by `clCompileProgram`), the includer's
/// directory, the `-I` directories and the current directory. Failing those,
/// `fallback(includer_name, name)` may supply the content.
pub fn includes(
    source: &[u8],
    options: &Options,
    headers: &[(&str, &[u8])],
    fallback: &mut Fallback<'_>,
) -> Vec<Include> {
    if !options.forces_includes() && !syntax::mentions_include(source) {
        return Vec::new();
    }
    let mut search = Search::new(options, headers, fallback);
    preprocess::visit_includes(source, options, &mut search);
    search.found
}

/// Where a file came from, which is where its own includes are looked for first.
enum Origin {
    Header(PathBuf),
    Disk(PathBuf),
    Elsewhere,
}

pub(crate) struct Search<'a> {
    options: &'a Options,
    headers: &'a [(&'a str, &'a [u8])],
    fallback: &'a mut Fallback<'a>,
    found: Vec<Include>,
    /// One for each of `found`.
    origins: Vec<Origin>,
    indices: FxHashMap<(Option<usize>, String), usize>,
}

impl<'a> Search<'a> {
    pub(crate) fn new(
        options: &'a Options,
        headers: &'a [(&'a str, &'a [u8])],
        fallback: &'a mut Fallback<'a>,
    ) -> Search<'a> {
        let (found, origins, indices) = Default::default();
        Search { options, headers, fallback, found, origins, indices }
    }

    fn header(&self, name: &Path) -> Option<(Origin, Vec<u8>)> {
        let name = name.strip_prefix(".").unwrap_or(name);
        let is_named = |header: &Path| header.strip_prefix(".").unwrap_or(header) == name;
        let (_, content) = self.headers.iter().find(|(header, _)| is_named(Path::new(header)))?;
        Some((Origin::Header(name.to_owned()), content.to_vec()))
    }

    fn locate(&self, from: Option<usize>, name: &Path) -> Option<(Origin, Vec<u8>)> {
        let (header_dir, disk_dir) = match from.and_then(|from| self.origins.get(from)) {
            Some(Origin::Header(path)) => (path.parent(), None),
            Some(Origin::Disk(path)) => (None, path.parent()),
            Some(Origin::Elsewhere) | None => (None, None),
        };
        if let Some(header) = self.header(name).or_else(|| self.header(&header_dir?.join(name))) {
            return Some(header);
        }
        let include_dirs = self.options.include_dirs().iter().map(PathBuf::as_path);
        let dirs = disk_dir.into_iter().chain(include_dirs).chain([Path::new("")]);
        // The kind is checked before opening, because opening a FIFO blocks.
        let path = dirs.map(|dir| dir.join(name)).find(|path| path.is_file())?;
        let content = read(&path)?;
        Some((Origin::Disk(path), content))
    }
}

impl Files for Search<'_> {
    fn find(&mut self, from: Option<usize>, name: &[u8]) -> Option<usize> {
        let key = (from, String::from_utf8_lossy(name).into_owned());
        if let Some(&index) = self.indices.get(&key) {
            return Some(index);
        }
        let index = self.found.len();
        let (origin, content) = match self.locate(from, &options::path(name)) {
            Some((origin, content)) => (origin, Some(content)),
            None => {
                let includer = from.and_then(|from| self.found.get(from));
                let includer = includer.map(|include| include.name.as_str());
                (Origin::Elsewhere, (self.fallback)(includer, &key.1))
            }
        };
        self.found.push(Include { name: key.1.clone(), from, content });
        self.origins.push(origin);
        self.indices.insert(key, index);
        Some(index)
    }

    fn list(&self) -> &[Include] {
        &self.found
    }
}

fn read(path: &Path) -> Option<Vec<u8>> {
    let most = limits::FILE_SIZE.most as u64;
    let file = File::open(path).ok()?;
    if file.metadata().ok()?.len() > most {
        return None;
    }
    // A file can hold more than its metadata says.
    let mut content = Vec::new();
    file.take(most + 1).read_to_end(&mut content).ok()?;
    limits::FILE_SIZE.check(content.len()).ok().map(|()| content)
}

/// A finished list, from which includes are served without reading a file.
pub(crate) struct Stored<'a> {
    list: &'a [Include],
    indices: FxHashMap<(Option<usize>, &'a str), usize>,
}

impl<'a> Stored<'a> {
    pub(crate) fn new(list: &'a [Include]) -> Stored<'a> {
        let keys = list.iter().map(|include| (include.from, include.name.as_str()));
        Stored { list, indices: keys.zip(0..).collect() }
    }
}

impl Files for Stored<'_> {
    fn find(&mut self, from: Option<usize>, name: &[u8]) -> Option<usize> {
        self.indices.get(&(from, &String::from_utf8_lossy(name))).copied()
    }

    fn list(&self) -> &[Include] {
        self.list
    }
}
