//! The emulated devices.
