//! A test of one value: an argument, an answer or a count.

use cltape_api::{Form, Value};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::words::{Pattern, Word, raw, reread};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Test {
    Is(Word),
    List(Vec<Word>),
    Other(Box<Operator>),
}

/// A list passes a comparison if any of its elements does.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Operator {
    Above(u64),
    AtLeast(u64),
    Below(u64),
    AtMost(u64),
    /// Both ends are included.
    Between(u64, u64),
    /// A multiple of this.
    Every(std::num::NonZeroU64),
    /// All of these flags, or this element.
    Has(Word),
    Matches(Pattern),
    OneOf(Vec<Test>),
    Not(Test),
}

impl Test {
    /// Why the test can never pass on a value of this form, if so.
    pub(crate) fn check(&self, form: Form) -> Result<(), String> {
        let word = |word: &Word| match form {
            Form::Text | Form::CString | Form::Hex => Ok(()),
            _ if word.is_null() => Ok(()),
            Form::Handle => word.0.parse::<cltape_api::Id>().map(drop),
            _ => word.int(form).map(drop),
        };
        match self {
            Test::Is(only) => word(only),
            Test::List(words) => words.iter().try_for_each(word),
            Test::Other(operator) => match &**operator {
                Operator::Has(part) => word(part),
                Operator::Not(test) => test.check(form),
                Operator::OneOf(tests) => tests.iter().try_for_each(|test| test.check(form)),
                Operator::Matches(_) if !matches!(form, Form::Text | Form::CString | Form::Hex) => {
                    Err("`Matches` is for text and bytes, and this value is neither".into())
                }
                Operator::Between(low, high) if low > high => {
                    Err("`Between` takes the lower end first".into())
                }
                _ => Ok(()),
            },
        }
    }

    pub(crate) fn passes_count(&self, count: u64) -> bool {
        self.passes(Form::Number, &Value::Int(count))
    }

    pub(crate) fn passes(&self, form: Form, value: &Value) -> bool {
        let is = |word: &Word, int: u64| word.int(form) == Ok(int);
        let any = |passes: &dyn Fn(u64) -> bool| ints(value).into_iter().any(passes);
        match self {
            Test::Is(word) if word.is_null() => value.is_null(),
            Test::Is(word) => match value {
                Value::Id(id) => word.0 == id.to_string(),
                Value::Bytes(_) if form != Form::Hex => value.text() == word.0,
                _ => matches!(ints(value)[..], [only] if is(word, only)),
            },
            Test::List(words) if form == Form::Handle => {
                value.ids().iter().map(ToString::to_string).eq(words.iter().map(Word::to_string))
            }
            Test::List(words) => {
                let ints = ints(value);
                words.len() == ints.len() && words.iter().zip(ints).all(|(word, int)| is(word, int))
            }
            Test::Other(operator) => match &**operator {
                Operator::Above(bound) => any(&|int| int > *bound),
                Operator::AtLeast(bound) => any(&|int| int >= *bound),
                Operator::Below(bound) => any(&|int| int < *bound),
                Operator::AtMost(bound) => any(&|int| int <= *bound),
                Operator::Between(low, high) => any(&|int| (*low..=*high).contains(&int)),
                Operator::Every(step) => any(&|int| int % *step == 0),
                Operator::Has(word) => match form {
                    Form::Flags(_) => word.int(form).is_ok_and(|set| value.int() & set == set),
                    Form::Text | Form::CString => {
                        value.text().split_whitespace().any(|part| part == word.0)
                    }
                    Form::Handle => value.ids().iter().any(|id| id.to_string() == word.0),
                    _ => any(&|int| is(word, int)),
                },
                Operator::Matches(pattern) => {
                    let bytes = value.bytes();
                    let own = if form == Form::CString { bytes.strip_suffix(&[0]) } else { None };
                    let own = matches!(value, Value::Bytes(_)).then(|| own.unwrap_or(bytes));
                    let listed = value.blobs().iter().flatten().map(|blob| &**blob);
                    listed.chain(own).any(|text| pattern.anywhere.is_match(text))
                }
                Operator::OneOf(tests) => tests.iter().any(|test| test.passes(form, value)),
                Operator::Not(test) => !test.passes(form, value),
            },
        }
    }
}

/// The integers in a value. A kernel argument of up to 8 bytes counts as one, unsigned.
fn ints(value: &Value) -> Vec<u64> {
    match value {
        Value::Int(_) | Value::Address(_) => vec![value.int()],
        Value::Bytes(bytes) if matches!(bytes.len(), 1 | 2 | 4 | 8) => {
            vec![bytes.iter().rev().fold(0, |int, &byte| int << 8 | u64::from(byte))]
        }
        _ => value.ints().to_vec(),
    }
}

impl Serialize for Test {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self {
            Test::Is(word) => word.serialize(out),
            Test::List(words) => words.serialize(out),
            Test::Other(operator) => operator.serialize(out),
        }
    }
}

impl<'de> Deserialize<'de> for Test {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Test, D::Error> {
        let text = raw(input)?;
        match text.chars().next_back() {
            Some(']') => reread(&text).map(Test::List),
            Some(')') => reread(&text).map(Test::Other),
            _ => reread(&text).map(Test::Is),
        }
    }
}
