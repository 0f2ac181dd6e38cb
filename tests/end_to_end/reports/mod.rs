//! From a failing capture to a bug report.
