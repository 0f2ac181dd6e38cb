//! Finding the files that a program includes.
//!
//! Drivers search folders in different orders and predefine different macros. So the list of a
//! program's includes has every file that any driver could read, and ends with a report of the
//! search: where each ambiguous name was found, and which files were tested for.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;
use twox_hash::XxHash3_128;

use crate::options::{self, Options};
use crate::preprocess::{self, Files, HeaderName, Usage};
use crate::{Fault, limits, syntax};

/// How a line of the report starts if the search missed something.
const UNCHECKED: &str = "unchecked: ";

/// One file that a program may include.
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

impl Include {
    /// The name of the last entry of a list. Its content is the report of the search.
    pub const SEARCH: &str = "(search)";

    pub fn is_report(&self) -> bool {
        self.name == Include::SEARCH
    }

    /// For a report, why the list may lack a file that a driver reads.
    pub fn unchecked(&self) -> Option<&str> {
        let report = str::from_utf8(self.content.as_ref().filter(|_| self.is_report())?).ok()?;
        report.lines().find_map(|line| line.strip_prefix(UNCHECKED))
    }
}

type Fallback<'a> = dyn FnMut(Option<&str>, &str) -> Option<Vec<u8>> + 'a;

/// Every file that `source` may include with some driver, in the order met. A name has one entry for
/// each different content that it may stand for, and the one that clang would read is first.
///
/// A name is looked for in the includer's folder, `headers` (those embedded by `clCompileProgram`),
/// the working folder and the `-I` folders. Failing those, `fallback(includer_name, name)` may supply
/// the content.
pub fn includes(
    source: &[u8],
    options: &Options,
    headers: &[(&str, &[u8])],
    fallback: &mut Fallback<'_>,
) -> Vec<Include> {
    let mentions = |text| syntax::mentions(text, &["include", "import", "embed"]);
    if !mentions(source)
        && !options.directives().any(mentions)
        && options.not_understood().is_none()
    {
        return Vec::new();
    }
    let mut search = Search::new(options, headers, fallback, Order::Any);
    // The second walk has more branches, and may stop at a limit before it has all of the first's.
    let outcomes =
        [false, true].map(|any| preprocess::visit_includes(source, options, &mut search, any));
    if let Some(error) = outcomes.into_iter().find_map(Result::err)
        && let limit @ Fault::Limit(_) = error.fault
    {
        search.report.insert(format!("{UNCHECKED}the program has {limit}\n"));
    }
    if !search.found.is_empty() || !search.report.is_empty() {
        let content = Some(String::from_iter(search.report).into_bytes());
        search.found.push(Include { name: Include::SEARCH.into(), from: None, content });
    }
    search.found
}

/// The list as a capture of format version 1 has it: one file for each name, and no report.
pub fn legacy_includes(
    source: &[u8],
    options: &Options,
    headers: &[(&str, &[u8])],
    fallback: &mut Fallback<'_>,
) -> Vec<Include> {
    let mut search = Search::new(options, headers, fallback, Order::Legacy);
    _ = preprocess::visit_includes(source, options, &mut search, false);
    search.found
}

/// Which of the files with one name a search gives.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Order {
    /// All of them.
    Any,
    /// The first, as clang searches under pocl.
    Clang,
    /// The first, with embedded headers before all others and the working folder last.
    Legacy,
}

/// A path among the embedded headers or on disk.
#[derive(Clone, PartialEq, Eq)]
struct Place {
    is_embedded: bool,
    path: PathBuf,
}

/// A file that has the name that was looked for.
struct Match {
    /// Which folder of the search it is in, in words that are the same on every machine.
    folder: String,
    place: Place,
    content: Vec<u8>,
}

pub(crate) struct Search<'a> {
    order: Order,
    folders: Vec<&'a PathBuf>,
    headers: &'a [(&'a str, &'a [u8])],
    fallback: &'a mut Fallback<'a>,
    found: Vec<Include>,
    /// For each of `found`, where files with its content are. Its own includes may be beside any.
    places: Vec<Vec<Place>>,
    indices: FxHashMap<(Option<usize>, HeaderName), Vec<usize>>,
    tested: FxHashMap<(Option<usize>, HeaderName, Usage), bool>,
    report: BTreeSet<String>,
}

impl<'a> Search<'a> {
    pub(crate) fn new(
        options: &'a Options,
        headers: &'a [(&'a str, &'a [u8])],
        fallback: &'a mut Fallback<'a>,
        order: Order,
    ) -> Search<'a> {
        let (found, places, indices, tested, report) = Default::default();
        let folders = match order {
            Order::Legacy => options.include_dirs().iter().collect(),
            _ => options.search_path().collect(),
        };
        Search { order, folders, headers, fallback, found, places, indices, tested, report }
    }

    /// The folders to look in, each with its description.
    fn folders(&self, from: Option<usize>, is_angled: bool) -> Vec<(String, Place)> {
        let place = |is_embedded, path: &Path| Place { is_embedded, path: path.to_owned() };
        let beside = from.iter().flat_map(|&from| &self.places[from]).map(|includer| {
            let folder = includer.path.parent().unwrap_or(&includer.path);
            ("the includer's folder".to_owned(), place(includer.is_embedded, folder))
        });
        let listed = self.folders.iter().zip(1..);
        let listed =
            listed.map(|(path, number)| (format!("-I folder {number}"), place(false, path)));
        let embedded = ("the embedded headers".to_owned(), place(true, Path::new("")));
        let working = ("the working folder".to_owned(), place(false, Path::new("")));
        match (self.order, is_angled) {
            (Order::Legacy, _) => {
                [embedded].into_iter().chain(beside).chain(listed).chain([working]).collect()
            }
            (_, false) => beside.chain([embedded, working]).chain(listed).collect(),
            (Order::Clang, true) => [embedded, working].into_iter().chain(listed).collect(),
            (Order::Any, true) => {
                [embedded, working].into_iter().chain(listed).chain(beside).collect()
            }
        }
    }

    fn matches(&mut self, from: Option<usize>, name: &HeaderName) -> Vec<Match> {
        let (mut matches, path) = (Vec::new(), options::path(&name.text));
        for (folder, mut place) in self.folders(from, name.is_angled) {
            place.path.push(&path);
            // The kind of file is checked before it is opened, because opening a FIFO blocks.
            let content = match place.is_embedded {
                true => self.embedded(&place.path),
                false if place.path.is_file() => read(&place.path).or_else(|| {
                    self.report
                        .insert(format!("{UNCHECKED}{path:?} is too large or cannot be read\n"));
                    None
                }),
                false => None,
            };
            matches.extend(content.map(|content| Match { folder, place, content }));
        }
        matches
    }

    fn embedded(&self, path: &Path) -> Option<Vec<u8>> {
        let plain = |path: &Path| path.strip_prefix(".").unwrap_or(path).to_owned();
        let header = self.headers.iter().find(|(name, _)| plain(name.as_ref()) == plain(path));
        header.map(|(_, content)| content.to_vec())
    }

    /// Adds a line such as `"n.h": the working folder (1), -I folder 1 (2)`. The number of a match
    /// tells its content from those of the others.
    fn report(&mut self, from: Option<usize>, name: &HeaderName, matches: &[Match], usage: Usage) {
        let describe = |found: &Match| {
            let first = matches.iter().position(|other| other.content == found.content);
            match usage {
                Usage::Presence => format!("{} ({})", found.folder, first.unwrap_or(0) + 1),
                Usage::Bytes => {
                    format!("{} ({:x})", found.folder, XxHash3_128::oneshot(&found.content))
                }
            }
        };
        let places = Vec::from_iter(matches.iter().map(describe)).join(", ");
        let places = if matches.is_empty() { "not found" } else { &places };
        let includer =
            from.map_or(String::new(), |from| format!(" in {:?}", self.found[from].name));
        self.report.insert(format!("\"{}\"{includer}: {places}\n", name.text.escape_ascii()));
    }

    fn add(&mut self, from: Option<usize>, name: &HeaderName) -> Vec<usize> {
        let (start, mut matches) = (self.found.len(), self.matches(from, name));
        if self.order == Order::Legacy {
            matches.truncate(1);
        } else if matches.iter().any(|other| other.content != matches[0].content) {
            self.report(from, name, &matches, Usage::Presence);
        }
        let name = String::from_utf8_lossy(&name.text).into_owned();
        if matches.is_empty() {
            let content = (self.fallback)(from.map(|from| &*self.found[from].name), &name);
            self.found.push(Include { name: name.clone(), from, content });
            self.places.push(Vec::new());
        }
        for Match { place, content, .. } in matches {
            let same = |&index: &usize| self.found[index].content.as_ref() == Some(&content);
            match (start..self.found.len()).find(same) {
                Some(index) if self.places[index].contains(&place) => {}
                Some(index) => self.places[index].push(place),
                None => {
                    self.found.push(Include { name: name.clone(), from, content: Some(content) });
                    self.places.push(vec![place]);
                }
            }
        }
        (start..self.found.len()).collect()
    }
}

impl Files for Search<'_> {
    fn find(&mut self, from: Option<usize>, name: &HeaderName) -> Vec<usize> {
        // A list does not say which brackets a name had, so there both forms share their entries.
        let mut key = (from, name.clone());
        key.1.is_angled &= self.order == Order::Clang;
        if !self.indices.contains_key(&key) {
            let indices = self.add(from, name);
            self.indices.insert(key.clone(), indices);
        }
        self.indices[&key].clone()
    }

    fn exists(&mut self, from: Option<usize>, name: &HeaderName, usage: Usage) -> bool {
        let key = (from, name.clone(), usage);
        if !self.tested.contains_key(&key) {
            let matches = self.matches(from, name);
            self.report(from, name, &matches, usage);
            self.tested.insert(key.clone(), !matches.is_empty());
        }
        self.tested[&key]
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
    indices: FxHashMap<(Option<usize>, &'a str), Vec<usize>>,
}

impl<'a> Stored<'a> {
    pub(crate) fn new(list: &'a [Include]) -> Stored<'a> {
        let mut indices: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (index, include) in list.iter().enumerate() {
            indices.entry((include.from, include.name.as_str())).or_default().push(index);
        }
        Stored { list, indices }
    }

    pub(crate) fn named(&self, from: Option<usize>, name: &[u8]) -> Vec<usize> {
        self.indices.get(&(from, &String::from_utf8_lossy(name))).cloned().unwrap_or_default()
    }
}

impl Files for Stored<'_> {
    fn find(&mut self, from: Option<usize>, name: &HeaderName) -> Vec<usize> {
        self.named(from, &name.text)
    }

    fn list(&self) -> &[Include] {
        self.list
    }
}
