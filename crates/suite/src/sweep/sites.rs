//! The calls of a run that are worth failing.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use cltape_api::Entry;
use cltape_format::{Capture, Record};
use cltape_launcher::behaviour::{Activity, Walk};

/// Of more repeats than this, this many are tried.
const SAMPLES: usize = 6;

pub(super) struct Site {
    pub(super) entry: Entry,
    /// Among the process's calls of this function, from 1.
    pub(super) nth: u64,
    pub(super) title: String,
    pub(super) errors: Vec<&'static str>,
    /// The call before it. With the title, it stands for the place in the application's code.
    after: Option<Entry>,
}

/// Each call that succeeded and could fail. A rule fires in every process, so they share their sites.
pub(super) fn all(calls: &Capture) -> Result<Vec<Site>> {
    let (mut sites, mut seen) = (Vec::new(), HashSet::new());
    for process in 0..calls.processes().len() {
        let (mut walk, mut activity) = (Walk::default(), Activity::default());
        let (mut counts, mut previous) = (HashMap::<_, u64>::new(), HashMap::new());
        for record in calls.records(process) {
            let Record::Call(recorded) = record? else { continue };
            let (call, entry) = (&recorded.call, recorded.call.entry);
            let nth = *counts.entry(entry).and_modify(|count| *count += 1).or_insert(1);
            let (after, errors) =
                (previous.insert(recorded.thread, entry), super::errors::allowed(call));
            let has_succeeded = recorded.reply.as_ref().is_some_and(|reply| reply.succeeded(call));
            if has_succeeded && !errors.is_empty() && seen.insert((entry, nth)) {
                sites.push(Site { entry, nth, title: walk.title(call), errors, after });
            }
            walk.take(&recorded, &mut activity);
        }
    }
    Ok(sites)
}

/// Keeps the first three of each site's repeats, the last, and some evenly between.
pub(super) fn sampled(sites: Vec<Site>) -> Vec<Site> {
    let mut repeats = HashMap::<_, Vec<usize>>::new();
    for (position, site) in sites.iter().enumerate() {
        repeats.entry((site.title.clone(), site.after)).or_default().push(position);
    }
    let chosen = |positions: Vec<usize>| match positions.len() {
        ..=SAMPLES => positions,
        count => [0, 1, 2, count / 2, count * 3 / 4, count - 1].map(|at| positions[at]).into(),
    };
    let chosen: HashSet<_> = repeats.into_values().flat_map(chosen).collect();
    let sites = sites.into_iter().enumerate();
    sites.filter_map(|(position, site)| chosen.contains(&position).then_some(site)).collect()
}
