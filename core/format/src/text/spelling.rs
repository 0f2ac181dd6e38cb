//! Fields that are spelt one way in a packed capture and another in text.

pub(crate) mod handle {
    use cltape_api::Id;
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub(crate) fn serialize<S: Serializer>(id: &Id, out: S) -> Result<S::Ok, S::Error> {
        if out.is_human_readable() { out.collect_str(id) } else { id.serialize(out) }
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Id, D::Error> {
        if input.is_human_readable() {
            String::deserialize(input)?.parse().map_err(D::Error::custom)
        } else {
            Id::deserialize(input)
        }
    }
}

pub(crate) mod optional_text {
    use cltape_api::{Bytes, Form, Value};
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use crate::text::node::Node;

    pub(crate) fn serialize<S: Serializer>(
        text: &Option<Bytes>,
        out: S,
    ) -> Result<S::Ok, S::Error> {
        if out.is_human_readable() {
            Node::of(Form::Text, &text.clone().map_or(Value::Null, Value::Bytes)).serialize(out)
        } else {
            text.serialize(out)
        }
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(
        input: D,
    ) -> Result<Option<Bytes>, D::Error> {
        if !input.is_human_readable() {
            return Option::deserialize(input);
        }
        match Node::deserialize(input)?.value(Form::Text).map_err(D::Error::custom)? {
            Value::Null => Ok(None),
            Value::Bytes(bytes) => Ok(Some(bytes)),
            _ => Err(D::Error::custom("expected a string or None")),
        }
    }
}
