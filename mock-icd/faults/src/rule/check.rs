//! Whether a rule makes sense. A rule that could never fire, or whose effect could never show, is
//! a mistake.

use std::collections::BTreeSet;

use cltape_api::info::{self, QUERIES, Query, Type};
use cltape_api::{Args, Call, Class, Entry, Form, Group, Kind, Param, Returns, Role};
use cltape_ron::unknown;
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use super::{Awaited, Effect, Fields, Replacement, Rule, Test, Times, Trigger, Word};

/// Each effect is checked against each call.
const LONGEST_LIST: usize = 1000;

impl TryFrom<Fields> for Rule {
    type Error = String;

    fn try_from(fields: Fields) -> Result<Rule, String> {
        if fields.when.call.0.len().max(fields.then.len()) > LONGEST_LIST {
            return Err("a rule lists more than 1,000 calls or effects; leave some out".into());
        }
        fields.when.check()?;
        if fields.then.is_empty() {
            return Err(
                "`then` is empty; give it an effect such as Fail(CL_OUT_OF_RESOURCES)".into()
            );
        }
        fields.then.iter().try_for_each(|effect| effect.check(&fields.when))?;
        Ok(Rule(fields))
    }
}

/// Reads a list of rules, which may name each other.
pub(super) fn together<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<Rule>, D::Error> {
    let rules = Vec::deserialize(input)?;
    Rule::check_together(&rules).map_err(D::Error::custom)?;
    Ok(rules)
}

impl Rule {
    /// The most in one file or profile.
    pub const MOST: usize = 10_000;

    /// Checks that each rule that `after` or `unless` names is among these.
    pub fn check_together(rules: &[Rule]) -> Result<(), String> {
        if rules.len() > Rule::MOST {
            return Err("there are more than 10,000 fault rules; leave some out".into());
        }
        let names: BTreeSet<_> = rules.iter().filter_map(Rule::name).collect();
        let mut named = rules.iter().flat_map(|rule| [&rule.0.when.after, &rule.0.when.unless]);
        let missing = named.find_map(|name| name.as_ref().filter(|n| !names.contains(n.as_str())));
        missing.map_or(Ok(()), |name| Err(unknown("the name of a rule", name, names)))
    }
}

impl Word {
    pub(crate) fn query(&self) -> Result<&'static Query, String> {
        let found = QUERIES.iter().find(|query| query.name == self.0);
        found.ok_or_else(|| unknown("a query", &self.0, QUERIES.iter().map(|query| query.name)))
    }
}

impl Trigger {
    fn check(&self) -> Result<(), String> {
        if self.exit {
            let (live, after, unless) =
                (self.live.clone(), self.after.clone(), self.unless.clone());
            let (chance, runs) = (self.chance, self.runs);
            if *self
                != (Trigger { exit: true, live, after, unless, chance, runs, ..Trigger::default() })
            {
                return Err("`exit` goes only with live, after, unless, chance and runs".into());
            }
        }
        for (name, test) in &self.args {
            self.params(name, "a parameter", |_| true)?
                .iter()
                .try_for_each(|param| test.check(param.kind.form()))?;
        }
        if let Some(query) =
            self.query().filter(|query| !self.call.entries().any(|e| asks(e, query)))
        {
            return Err(format!("`{}` is a query of {}", query.name, query.entry.name()));
        }
        for (name, test) in &self.state {
            test.check(name.query()?.answer.form())?;
        }
        let counts = [&self.work_group, &self.source_size, &self.kernel_count, &self.nth];
        let mut counts = counts.into_iter().flatten().chain(self.live.values());
        counts.try_for_each(|test| test.check(Form::Number))?;
        if self.nth == Some(Test::Is(Word("0".into()))) {
            return Err("`nth` counts from 1".into());
        }
        let has_build = |call: Call| {
            let is_code = |kind| matches!(kind, Kind::Handle(Class::Kernel | Class::Program));
            call.position(is_code).is_some() || call.entry == Entry::clLinkProgram
        };
        let has_code =
            |call: Call| call.row().returns == Returns::Object(Class::Program) || has_build(call);
        let on_code = [
            ("kernel", self.kernel.is_some()),
            ("source", self.source.is_some()),
            ("source_hash", self.source_hash.is_some()),
            ("source_size", self.source_size.is_some()),
            ("kernel_count", self.kernel_count.is_some()),
        ];
        if let Some((field, _)) = on_code.iter().find(|(_, is_given)| *is_given)
            && !self.call.blanks().any(has_code)
        {
            return Err(format!("`{field}` is for calls with a kernel or program"));
        }
        let on_build =
            [("preprocessed", self.preprocessed.is_some()), ("uses", self.uses.is_some())];
        if let Some((field, _)) = on_build.iter().find(|(_, is_given)| *is_given)
            && !self.call.blanks().any(has_build)
        {
            return Err(format!(
                "`{field}` is for a build, or for a later call on its program or kernels"
            ));
        }
        self.waits_for.iter().try_for_each(|awaited| self.check_awaited(awaited))?;
        let has_group = |call: Call| matches!(call.args(), Args::clEnqueueNDRangeKernel { .. });
        if self.work_group.is_some() && !self.call.blanks().any(has_group) {
            return Err("`work_group` is for calls with a local_work_size".into());
        }
        Ok(())
    }

    fn check_awaited(&self, awaited: &Awaited) -> Result<(), String> {
        let is_command = |call: Call| call.position(|it| matches!(it, Kind::WaitList(_))).is_some();
        if !self.call.blanks().any(is_command) {
            if !self.call.entries().any(|entry| entry == Entry::clWaitForEvents) {
                return Err(
                    "`waits_for` is for commands with a wait list, and clWaitForEvents".into()
                );
            }
            if awaited.other_queue.is_some() {
                return Err("`other_queue` is for commands, since a wait has no queue".into());
            }
        }
        awaited.command.iter().try_for_each(|test| test.check(Form::Symbol(Group::CommandType)))
    }

    /// The parameters of this name among the rule's calls.
    fn params(
        &self,
        name: &Word,
        what: &str,
        wanted: fn(Kind) -> bool,
    ) -> Result<Vec<&'static Param>, String> {
        let all = self.call.entries().flat_map(|entry| entry.row().params);
        let all: Vec<_> = all.filter(|param| wanted(param.kind)).collect();
        let named: Vec<_> = all.iter().copied().filter(|param| param.name == name.0).collect();
        if named.is_empty() {
            let names: BTreeSet<_> = all.iter().map(|param| param.name).collect();
            return Err(unknown(&format!("{what} of this call"), &name.0, names));
        }
        // With no call named, one name may be of several kinds: `flags`, for one.
        Ok(if self.call.0.is_empty() { named[..1].to_vec() } else { named })
    }

    /// The one query that the rule is about, if it names one.
    fn query(&self) -> Option<&'static Query> {
        match self.args.get(&Word("param_name".into()))? {
            Test::Is(name) => name.query().ok(),
            _ => None,
        }
    }
}

fn asks(entry: Entry, query: &Query) -> bool {
    entry.row().like.unwrap_or(entry) == query.entry
}

impl Effect {
    /// Whether the effect can show on this call.
    pub(crate) fn fits(&self, call: &Call) -> bool {
        self.needs().1(call)
    }

    fn needs(&self) -> (&'static str, fn(&Call) -> bool) {
        match self {
            Effect::Null => ("calls that return an object or a pointer", |call| {
                !matches!(call.row().returns, Returns::Status | Returns::Nothing)
            }),
            Effect::FailEvent(_) | Effect::Times(_) | Effect::Corrupt => {
                ("commands", |call| call.row().role.command().is_some())
            }
            Effect::UntilFlush => ("commands with a wait list", |call| {
                call.position(|kind| matches!(kind, Kind::WaitList(_))).is_some()
            }),
            Effect::FailBuild(_) => ("calls that build, compile or link", |call| {
                call.row().role == Role::Build || call.entry == Entry::clLinkProgram
            }),
            Effect::ReplaceFunction(..) => {
                ("calls that build or compile", |call| call.row().role == Role::Build)
            }
            Effect::Answer(_) | Effect::Append(_) | Effect::Replace(..) => {
                ("queries", |call| call.query().is_some())
            }
            _ => ("", |_| true),
        }
    }

    fn check(&self, when: &Trigger) -> Result<(), String> {
        let written = cltape_ron::write(self, 0);
        let name = written.split('(').next().unwrap_or_default();
        if when.exit && !matches!(self, Effect::Print(_) | Effect::Crash(_) | Effect::Hang) {
            return Err(format!("`{name}` needs a call; at exit a rule can Print, Crash or Hang"));
        }
        // A variant, such as a launch that is only recorded, is not what the rule names.
        let mut calls = when.call.blanks();
        if let Some(call) = calls
            .find(|call| !when.call.0.is_empty() && !call.row().is_variant() && !self.fits(call))
        {
            let (what, call) = (self.needs().0, call.entry.name());
            return Err(format!("`{name}` is for {what}, and {call} is not one"));
        }
        let is_count = |kind: Kind| {
            use Kind::{OutCount, OutInfoSize, OutSize, OutUint, OutUlong};
            matches!(kind, OutCount | OutInfoSize | OutSize | OutUint | OutUlong)
        };
        let is_output = |kind: Kind| kind.is_output() && kind != Kind::Errcode;
        let answer = when.query().map(|query| info::type_of(query.value));
        match self {
            Effect::Output(param, _) => when.params(param, "a numeric output", is_count).map(drop),
            Effect::Unwritten(param) => when.params(param, "an output", is_output).map(drop),
            Effect::ReplaceFunction(declaration, expression) => {
                Replacement::parse(declaration, expression).map(drop)
            }
            Effect::FailEvent(code) | Effect::LoseDevice(code) if code.0 >= 0 => {
                Err(format!("`{name}` takes an error, which is negative"))
            }
            Effect::Times(Times::Scaled(factor)) if !(factor.is_finite() && *factor >= 0.0) => {
                Err("`Scaled` takes a factor of 0 or more".into())
            }
            Effect::Answer(word) => match answer {
                None => Err("`Answer` needs one query: add args: {param_name: CL_...}".into()),
                Some(
                    answer @ (Type::Text
                    | Type::Uint
                    | Type::Ulong
                    | Type::Size
                    | Type::Flags(_)
                    | Type::Symbol(_)
                    | Type::SignedSymbol(_)),
                ) => word.answer(answer.form()).map(drop),
                Some(_) => {
                    Err("`Answer` is for queries that give one number, flags or text".into())
                }
            },
            Effect::Append(_) | Effect::Replace(..)
                if answer.is_some_and(|answer| !matches!(answer, Type::Text | Type::Raw)) =>
            {
                Err(format!("`{name}` is for queries that give text or bytes; use Answer"))
            }
            _ => Ok(()),
        }
    }
}
