//! Recording, and the commands that read captures.

mod bad_input;
mod boards;
mod endurance;
mod for_ci;
mod frozen;
mod install;
mod library;
mod loaders;
mod packages;
mod text;
mod transparency;
mod vendors;
