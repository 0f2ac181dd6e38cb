//! Recording, and the commands that read captures.

mod bad_input;
mod install;
mod library;
mod text;
mod transparency;
