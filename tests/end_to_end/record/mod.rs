//! Recording, and the commands that read captures.

mod bad_input;
mod boards;
mod endurance;
mod frozen;
mod install;
mod library;
mod packages;
mod text;
mod transparency;
