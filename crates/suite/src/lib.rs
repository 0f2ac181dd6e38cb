//! Internal to cltape: this crate has no stable API.
