//! Replay.

mod scenarios;
