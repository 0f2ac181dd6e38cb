//! The files that a build reads on this machine, as the capture would have listed them.

use cltape_api::Call;
use cltape_source::Include;
use cltape_state::Facts;

use super::Serving;
use crate::key::Keyer;

impl Serving<'_> {
    /// A file that this machine lacks is taken from the capture. Whatever is not compared with the
    /// capture gets a warning.
    pub(super) fn find_includes(&mut self, build: &Call) -> Vec<Include> {
        let (model, index) = (&self.state.model, &self.state.index);
        let Some(inputs) = model.tracker.build_inputs(build) else { return Vec::new() };
        let own = inputs.includes(|_, _| None);
        let Some(report) = own.last() else { return own };
        let mut warnings = Vec::from_iter(
            report
                .unchecked()
                .map(|cause| format!("some included files are unchecked, since {cause}")),
        );
        let is_recorded = |includes: &[Include]| {
            let facts = Facts { includes: includes.to_vec(), ..Facts::default() };
            index.calls.first(model.key(build, &facts, &mut Keyer::default())).is_some()
        };
        let source = model.source_identity(build);
        let recorded = |from: Option<&str>, name: &str| {
            index.includes.get(&(source, from.map(String::from), name.to_owned())).cloned()
        };
        // A capture of format version 1 has only the first file of each name, and no report.
        let is_legacy = recorded(None, Include::SEARCH).is_none();
        let not_found =
            |name: &str| format!("the included file {name:?} was not found, so it is unchecked");

        // The recording may have lacked a file too, for this build and not for another.
        let mut list = own.clone();
        if !is_recorded(&list) || own.iter().any(|file| file.content.is_none()) {
            // This list leaves out the branches that only an unknown compiler would take.
            let legacy = inputs.legacy_includes(|_, _| None);
            warnings.extend(
                legacy.iter().filter(|it| it.content.is_none()).map(|it| not_found(&it.name)),
            );
            let supply = |from: Option<&str>, name: &str| {
                recorded(from, name).inspect(|_| warnings.push(not_found(name)))
            };
            list = match is_legacy {
                _ if is_recorded(&list) => list,
                _ if is_recorded(&legacy) => legacy,
                true => inputs.legacy_includes(supply),
                false => inputs.includes(supply),
            };
        }
        let has_more = |file: &Include| {
            let is_listed = list.iter().any(|listed| listed.content == file.content);
            !is_listed && file.content.as_ref().is_some_and(|content| !content.is_empty())
        };
        if !list.last().is_some_and(Include::is_report)
            && own.iter().any(has_more)
            && is_recorded(&list)
        {
            warnings.push(
                "this capture is from an older cltape, which did not record every file that a driver \
                 may read for this build; record it again to have them checked"
                    .into(),
            );
        }
        warnings.into_iter().for_each(|warning| self.warn(warning));
        list
    }
}
