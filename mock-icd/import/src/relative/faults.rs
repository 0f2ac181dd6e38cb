//! The known faults of a device: its quirks, its limit on kernels, and its fault rules.

use std::collections::BTreeSet;

use cltape_api::Id;
use cltape_faults::{Counterpart, Rule};
use cltape_profile::{Origin, Profile};

use super::nearest::Model;
use crate::Error;

/// Each in a few words, without the rules that are in `own`.
pub(super) fn known(model: &Model<'_>, own: &[Rule]) -> Vec<String> {
    let quirks = &model.device.quirks;
    let tokens = quirks
        .max_kernel_tokens
        .map(|most| format!("a kernel of more than {most} tokens cannot be created"));
    let checks = match quirks.checks.len() {
        0 => None,
        count => Some(format!("quirks in how it treats wrong calls: {count}")),
    };
    let rules = model.profile.faults.iter().filter(|rule| !own.contains(rule));
    let rules = rules.map(|rule| format!("fault rule: {}", rule.title()));
    tokens.into_iter().chain(checks).chain(rules).collect()
}

/// Gives each of these devices the faults of its counterpart.
pub(super) fn inherit(profile: &mut Profile, pairs: &[(Id, Model<'_>)]) -> Result<(), Error> {
    let Some((_, Model { profile: other, .. })) = pairs.first() else { return Ok(()) };
    for (id, device) in profile.devices_mut() {
        if let Some((_, model)) = pairs.iter().find(|pair| pair.0 == id) {
            (device.quirks, device.quirks_origin) = (model.device.quirks.clone(), Origin::Assumed);
        }
    }
    let counterpart = |(new, model): &(Id, Model<'_>)| Counterpart {
        old: model.id,
        old_name: model.device.name(),
        new: *new,
    };
    let counterparts: Vec<_> = pairs.iter().map(counterpart).collect();
    let has_others = pairs.len() < profile.devices().count();
    let own: BTreeSet<_> =
        profile.faults.iter().filter_map(Rule::name).map(str::to_owned).collect();
    let rules =
        other.faults.iter().filter_map(|rule| rule.for_counterparts(&counterparts, has_others));
    // The dump may show the same failure.
    profile.faults.extend(rules.filter(|rule| rule.name().is_none_or(|name| !own.contains(name))));
    Rule::check_together(&profile.faults)
        .map_err(|cause| Error::Unlike { name: other.name.clone(), cause })
}
