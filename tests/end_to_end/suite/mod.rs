//! Snapshot tests and sweeps.
