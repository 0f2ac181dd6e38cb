//! Replay.

mod divergence;
mod failures;
mod fallback;
mod piglit;
mod random;
mod random_sources;
mod rules;
mod scenarios;
mod sources;
mod suites;
mod week;
mod workloads;
