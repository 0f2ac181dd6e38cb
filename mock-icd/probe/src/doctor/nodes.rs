//! The device nodes through which drivers reach their hardware.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::Access;

use super::Diagnosis;

/// Words in the name of a library or of its platform, the start of the name of its node, and the
/// kernel module that makes that node.
const NODES: [(&[&str], &str, &str); 7] = [
    (&["mali", "arm platform"], "mali", "mali_kbase"),
    (&["nvidia"], "nvidiactl", "nvidia"),
    (&["vivante"], "galcore", "galcore"),
    (&["amdocl"], "kfd", "amdgpu"),
    (&["adreno", "qualcomm"], "kgsl-3d", "kgsl"),
    (&["vc4cl"], "vcio", "vcio"),
    (&["igdrcl", "beignet", "mesaopencl", "rusticl"], "dri/renderD", "of the GPU"),
];

/// Looks for the node of a driver that has no working GPU. `names` are those of its library and
/// platforms. With a working CPU, the node is only a warning.
pub(super) fn examine(diagnosis: &mut Diagnosis, dev: &Path, names: &str, is_needed: bool) {
    let names = names.to_lowercase();
    let known = NODES.iter().find(|(words, ..)| words.iter().any(|word| names.contains(word)));
    let Some((_, node, module)) = known else { return };
    let report = if is_needed { Diagnosis::problem } else { Diagnosis::warning };
    let (start, nodes) = (dev.join(node), starting_with(&dev.join(node)));
    let is_open =
        |node: &PathBuf| rustix::fs::access(node, Access::READ_OK | Access::WRITE_OK).is_ok();
    match nodes.first() {
        None => report(
            diagnosis,
            format!("its device node, {}*, is missing", start.display()),
            &format!(
                "load the kernel module {module}; in a container, pass the node in with --device"
            ),
        ),
        Some(node) if !nodes.iter().any(is_open) => {
            let group = fs::metadata(node).ok().filter(|found| found.mode() & 0o060 == 0o060);
            let help = match group.and_then(|found| group_name(found.gid())) {
                Some(group) => format!(
                    "join the group {group} (sudo usermod -aG {group} $USER), and log in again"
                ),
                None => "add a udev rule that opens it to a group of yours".into(),
            };
            report(
                diagnosis,
                format!("this user cannot read and write its device node, {}", node.display()),
                &help,
            );
        }
        Some(_) => {}
    }
}

fn starting_with(start: &Path) -> Vec<PathBuf> {
    let entries = start.parent().and_then(|folder| fs::read_dir(folder).ok());
    let paths = entries.into_iter().flatten().flatten().map(|entry| entry.path());
    let mut paths: Vec<_> = paths
        .filter(|path| path.to_string_lossy().starts_with(&*start.to_string_lossy()))
        .collect();
    paths.sort();
    paths
}

fn group_name(id: u32) -> Option<String> {
    let groups = fs::read_to_string("/etc/group").ok()?;
    let group = groups.lines().find(|line| line.split(':').nth(2) == Some(&id.to_string()))?;
    group.split(':').next().map(String::from)
}

#[cfg(test)]
mod tests {
    use super::{Diagnosis, examine};

    #[test]
    fn a_node_is_missing_or_closed_or_fine() {
        let dev = tempfile::tempdir().unwrap();
        let findings = |names| {
            let mut diagnosis = Diagnosis::default();
            examine(&mut diagnosis, dev.path(), names, true);
            diagnosis.findings.into_iter().map(|finding| finding.text).collect::<String>()
        };
        assert!(findings("libMaliOpenCL.so").ends_with("/mali*, is missing"));
        // Tests may run as root, who can open any file. Not even root can open a broken link.
        std::os::unix::fs::symlink("nowhere", dev.path().join("mali0")).unwrap();
        assert!(findings("ARM Platform").starts_with("this user cannot read and write"));
        std::fs::write(dev.path().join("nowhere"), "").unwrap();
        assert_eq!(findings("ARM Platform"), "");
        assert_eq!(findings("libpocl.so"), "");
    }
}
