//! Replay.

mod divergence;
mod failures;
mod piglit;
mod random;
mod rules;
mod scenarios;
mod suites;
mod workloads;
