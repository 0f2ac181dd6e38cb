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

/// The devices of the first release. This list never grows.
const ORIGINAL: &str = "adreno-650 amd-app-cpu clover-and-amd-app clover-caicos fglrx-crash \
    mali-g610 mali-t628 mali-t628-no-node mali-t628-r3p0 no-platforms nvidia-h200 pocl \
    pocl-jetson-nano pocl-xavier vc4cl vivante-imx6";

/// Whether every release has had this device. Any other must not change what an older command line
/// does, so it gives way to a file of its name, and a pattern does not demand a snapshot of it.
pub fn is_original(name: &str) -> bool {
    ORIGINAL.split(' ').any(|original| original == name)
}

pub fn names() -> impl Iterator<Item = &'static str> {
    FOLDERS.iter().map(|folder| folder.name)
}

/// The text of a built-in device's profile.
pub fn text(name: &str) -> Option<&'static str> {
    FOLDERS.iter().find(|folder| folder.name == name).map(|folder| folder.profile)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_sixteen_original_devices_stay() {
        assert_eq!(super::names().filter(|name| super::is_original(name)).count(), 16);
    }
}
