//! Lists the folders of `captures/` that hold a profile, so that a new device needs no code.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let variable = |name| PathBuf::from(env::var_os(name).expect("cargo sets it"));
    println!("cargo::rerun-if-changed=../../captures");
    let mut names = Vec::new();
    let captures = variable("CARGO_MANIFEST_DIR").join("../../captures");
    for entry in fs::read_dir(&captures)? {
        let entry = entry?;
        if entry.path().join("profile.ron").is_file() {
            names.push(entry.file_name().display().to_string());
        }
    }
    names.sort();
    let folders: String = names.iter().map(|name| folder(&captures, name)).collect();
    fs::write(variable("OUT_DIR").join("folders.rs"), format!("&[\n{folders}]"))
}

fn folder(captures: &Path, name: &str) -> String {
    let include = |file| {
        let path = format!("/../../captures/{name}/{file}");
        format!("include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), {path:?}))")
    };
    let has_models = captures.join(name).join("models.ron").is_file();
    let models = if has_models { include("models.ron") } else { "\"()\"".into() };
    format!("Folder {{ name: {name:?}, profile: {}, models: {models} }},\n", include("profile.ron"))
}
