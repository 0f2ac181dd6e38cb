//! Replay.

mod divergence;
mod failures;
mod piglit;
mod random;
mod random_sources;
mod rules;
mod scenarios;
mod sources;
mod suites;
mod workloads;
