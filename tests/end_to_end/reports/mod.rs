//! From a capture to a bug report.

mod diff;
mod export;
mod kernels;
mod page;
mod redact;
mod reduce;
mod rerun;

use crate::harness::{App, Scene};

const POCL: &str = "/etc/OpenCL/vendors/pocl.icd";

/// Corrupts what the second kernel of `pipeline` writes.
const WRONG: &str =
    r#"(rules: [(when: (call: clEnqueueNDRangeKernel, kernel: "scale"), then: [Corrupt])])"#;

fn buried(scenario: &str) -> App {
    App::compiled("tests/end_to_end/reports/buried.c").arg(scenario)
}

fn kernels(scenario: &str) -> App {
    App::compiled("tests/end_to_end/reports/kernels.c").arg(scenario)
}

impl Scene {
    fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    /// Compiles an export for this machine and for a 32-bit one. It runs in the folder of its source.
    #[track_caller]
    fn compile(&self, source: &str) -> App {
        let flags = ["-std=c99", "-Wall", "-Wextra", "-Werror", source];
        self.bare(&App::new("arm-linux-gnueabihf-gcc").args(flags).arg("-fsyntax-only")).succeeds();
        let program = self.path(source).with_extension("");
        self.bare(&App::new("cc").args(flags).arg("-lOpenCL").arg("-o").arg(&program)).succeeds();
        App::shell(r#"cd "$(dirname "$1")" && exec "$1""#).arg(program)
    }

    /// Exports `run.cltape` and compiles it.
    #[track_caller]
    fn exported(&self) -> App {
        self.cltape("export run.cltape --format c -o run.c").succeeds();
        self.compile("run.c")
    }

    /// The entry points of a capture, in order.
    fn calls(&self, capture: &str) -> Vec<String> {
        let dump = self.cltape(&format!("dump {capture}")).succeeds().stdout;
        let name =
            |line: &str| Some(format!("cl{}", line.split_once("  cl")?.1.split_once('(')?.0));
        dump.lines().filter_map(name).collect()
    }
}
