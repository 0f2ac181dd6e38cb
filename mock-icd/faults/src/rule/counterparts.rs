//! Carrying a rule of one profile over to another, in which the devices have other numbers.

use cltape_api::{Call, Class, Id, Kind};

use super::{Pattern, Rule, Test, Word};

/// A device of the profile that has the rule, and one that stands for it in the other profile.
pub struct Counterpart {
    pub old: Id,
    pub old_name: String,
    pub new: Id,
}

impl Rule {
    /// The same rule for the counterparts of its devices, or `None` if none of them has one.
    /// `has_others` says that the new profile has more devices, which the rule is to leave alone.
    pub fn for_counterparts(&self, all: &[Counterpart], has_others: bool) -> Option<Rule> {
        let mut fields = self.0.clone();
        let when = &mut fields.when;
        let platform = when.args.iter_mut().find_map(|(name, test)| match test {
            Test::Is(word) if name.0 == "platform" && !word.is_null() => Some(word),
            _ => None,
        });
        let is_meant = |it: &&Counterpart| {
            let names = [it.old.to_string(), it.old_name.clone()];
            let is_named = |own: &Pattern| names.iter().any(|it| own.whole.is_match(it.as_bytes()));
            when.device.iter().all(is_named)
                && platform.iter().all(|own| own.0 == it.old.platform().to_string())
        };
        let meant: Vec<_> = all.iter().filter(is_meant).collect();
        let first = meant.first()?;
        if let Some(platform) = platform {
            *platform = Word(first.new.platform().to_string());
        }
        let has_device = |call: Call| {
            call.position(|kind| matches!(kind, Kind::Handle(class) if class != Class::Platform))
                .is_some()
        };
        let needs_device = has_others && !when.exit && when.call.blanks().all(has_device);
        if when.device.is_some() || needs_device {
            let ids: Vec<_> = meant.iter().map(|it| it.new.to_string()).collect();
            when.device = Some(ids.join("|").try_into().ok()?);
        }
        // The rules that `import` and `probe` write have names that end in "on device#0.0".
        for name in [&mut fields.name, &mut when.after, &mut when.unless].into_iter().flatten() {
            let mut ids = all
                .iter()
                .flat_map(|it| [(it.old, it.new), (it.old.platform(), it.new.platform())]);
            let renamed = ids.find_map(|(old, new)| {
                Some(format!("{}{new}", name.strip_suffix(&old.to_string())?))
            });
            *name = renamed.unwrap_or_else(|| name.clone());
        }
        Some(Rule(fields))
    }
}

#[cfg(test)]
mod tests {
    use super::{Counterpart, Rule};

    fn rule(name: &str, when: &str) -> Rule {
        let text = format!("(name: {name:?}, when: ({when}), then: [Fail(CL_OUT_OF_RESOURCES)])");
        cltape_ron::parse(&text).unwrap()
    }

    #[test]
    fn a_rule_follows_its_device_and_leaves_the_others_alone() {
        let (old, new) = ("device#0.0".parse().unwrap(), "device#1.2".parse().unwrap());
        let all = [Counterpart { old, old_name: "Board 7".into(), new }];
        let moved = |when, has_others| rule("a", when).for_counterparts(&all, has_others);
        let confined = Some(rule("a", r#"call: clFinish, device: "device#1.2""#));
        assert_eq!(moved(r#"call: clFinish, device: "device#0.0""#, false), confined);
        assert_eq!(moved(r#"call: clFinish, device: "Board.*""#, false), confined);
        assert_eq!(moved(r#"call: clFinish, device: "device#0.1""#, false), None);
        assert_eq!(moved("call: clFinish", true), confined);
        assert_eq!(moved("call: clFinish", false), Some(rule("a", "call: clFinish")));
        let discovery = "call: clGetPlatformIDs";
        assert_eq!(moved(discovery, true), Some(rule("a", discovery)));

        let on = |id| {
            let when = format!("call: clGetPlatformInfo, args: {{platform: {id:?}}}");
            rule(&format!("it fails on {id}"), &when)
        };
        assert_eq!(on("platform#0").for_counterparts(&all, true), Some(on("platform#1")));
    }
}
