//! The form of a rule that fits a command line: `clCreateBuffer:3=CL_OUT_OF_RESOURCES`.

use std::str::FromStr;

use super::test::Operator;
use super::{Effect, Fields, Rule, Test, Trigger, Word};

const FORM: &str = "write CALL=ERROR, CALL:N=ERROR for the Nth such call, or CALL:N+=ERROR from it \
    on, such as clCreateBuffer:3=CL_OUT_OF_RESOURCES";

impl FromStr for Rule {
    type Err = String;

    fn from_str(text: &str) -> Result<Rule, String> {
        let (calls, outcome) = text.split_once('=').ok_or(FORM)?;
        let (call, nth) = match calls.split_once(':') {
            Some((call, nth)) => (call, Some(position(nth.trim())?)),
            None => (calls, None),
        };
        let word = Word(outcome.trim().to_owned());
        let effect = match word.0.as_str() {
            "NULL" => Effect::Null,
            "hang" => Effect::Hang,
            "CL_BUILD_PROGRAM_FAILURE" | "CL_COMPILE_PROGRAM_FAILURE" => {
                Effect::FailBuild("error: cltape's --fail made this build fail".into())
            }
            name if name.starts_with("SIG") => Effect::Crash(word.try_into()?),
            _ => Effect::Fail(word.try_into()?),
        };
        let when = Trigger { call: call.trim().parse()?, nth, ..Trigger::default() };
        Fields { name: Some(text.trim().to_owned()), note: None, when, then: vec![effect] }
            .try_into()
    }
}

fn position(text: &str) -> Result<Test, String> {
    let first = text.strip_suffix('+');
    match (first.unwrap_or(text).parse::<u64>(), first) {
        (Ok(0) | Err(_), _) => Err(format!("`{text}` is not a position from 1; {FORM}")),
        (Ok(nth), None) => Ok(Test::Is(Word(nth.to_string()))),
        (Ok(nth), Some(_)) => Ok(Test::Other(Box::new(Operator::AtLeast(nth)))),
    }
}
