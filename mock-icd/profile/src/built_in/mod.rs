//! The devices that are part of cltape. Each is a folder of `captures/` that holds a `profile.ron`.

mod models;

pub(crate) use models::suggestion;
pub use models::{Likeness, likeness, nearest};

struct Folder {
    name: &'static str,
    /// The text of `profile.ron`.
    profile: &'static str,
    /// The text of `models.ron`, or an empty structure where there is none.
    models: &'static str,
}

/// Sorted by name. `build.rs` writes the list.
const FOLDERS: &[Folder] = include!(concat!(env!("OUT_DIR"), "/folders.rs"));

pub fn names() -> impl Iterator<Item = &'static str> {
    FOLDERS.iter().map(|folder| folder.name)
}

/// The text of a built-in device's profile.
pub fn text(name: &str) -> Option<&'static str> {
    FOLDERS.iter().find(|folder| folder.name == name).map(|folder| folder.profile)
}
