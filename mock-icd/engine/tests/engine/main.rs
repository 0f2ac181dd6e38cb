//! Builds and runs kernels on the engine. These tests need clang, and no OpenCL driver.

mod builtins;
mod checks;
mod harness;
mod language;
