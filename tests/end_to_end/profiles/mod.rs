//! Profiles: `devices`, `import`, `probe` and `doctor`.
