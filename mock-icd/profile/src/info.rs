//! The answers of a platform or a device, each with its origin.

use std::collections::BTreeMap;

use cltape_api::{Value, cl};
use serde::Deserialize;

/// An OpenCL version: major, minor.
pub type Version = (u32, u32);

/// Where a value came from, in order of trust.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    /// cltape asked the real driver.
    Recorded,
    /// Someone's dump or report gives it.
    Reported,
    /// No source gives it.
    #[default]
    Assumed,
}

impl Origin {
    pub const ALL: [Origin; 3] = [Origin::Recorded, Origin::Reported, Origin::Assumed];

    pub fn name(self) -> &'static str {
        match self {
            Origin::Recorded => "recorded",
            Origin::Reported => "reported",
            Origin::Assumed => "assumed",
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Fact {
    /// As a [`Reply`](cltape_api::Reply) holds it: text ends with its NUL.
    pub value: Value,
    pub origin: Origin,
}

/// Answers by `param_name`. The driver refuses a query that has none. Handles and reference counts
/// are never here: they belong to a run.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Info(BTreeMap<u32, Fact>);

impl Info {
    pub fn get(&self, query: u32) -> Option<&Value> {
        self.fact(query).map(|fact| &fact.value)
    }

    pub fn fact(&self, query: u32) -> Option<&Fact> {
        self.0.get(&query)
    }

    /// The answer as a number, or 0.
    pub fn int(&self, query: u32) -> u64 {
        self.get(query).map_or(0, Value::int)
    }

    /// The answer as a list of numbers, or an empty one.
    pub fn ints(&self, query: u32) -> &[u64] {
        self.get(query).map_or(&[], Value::ints)
    }

    /// The answer as text, or an empty one.
    pub fn text(&self, query: u32) -> String {
        self.get(query).map(Value::text).unwrap_or_default()
    }

    pub fn version(&self, query: u32) -> Option<Version> {
        crate::values::version_in(&self.text(query))
    }

    pub fn has_extension(&self, name: &str) -> bool {
        [cl::CL_DEVICE_EXTENSIONS, cl::CL_PLATFORM_EXTENSIONS]
            .into_iter()
            .any(|query| self.text(query).split_whitespace().any(|listed| listed == name))
    }

    pub fn set(&mut self, query: u32, value: Value, origin: Origin) {
        self.0.insert(query, Fact { value, origin });
    }

    /// Sets an answer as assumed, unless there is one already.
    pub fn assume(&mut self, query: u32, value: Value) {
        self.0.entry(query).or_insert(Fact { value, origin: Origin::Assumed });
    }

    pub fn remove(&mut self, query: u32) {
        self.0.remove(&query);
    }

    pub fn iter(&self) -> impl Iterator<Item = (u32, &Fact)> {
        self.0.iter().map(|(&query, fact)| (query, fact))
    }
}
