//! The pytest plugin, on suites that were not written for it.

use std::path::Path;

use crate::harness::{App, CLTAPE, Driver, Ran, Scene, checkout};

fn pytest(scene: &Scene, arguments: &str) -> Ran {
    let script =
        format!("PATH=$1:$PATH; /usr/bin/python3 -B -m pytest -p pytest_cltape {arguments}");
    let app = App::shell(&script).arg(Path::new(CLTAPE).parent().unwrap());
    scene.bare(&app.env("PYTHONPATH", checkout("integrations/pytest")))
}

const SUITE: &str = r#"
import os, random, unittest, numpy as np, pyopencl as cl
from pyopencl.tools import pytest_generate_tests_for_pyopencl as pytest_generate_tests

def upload(context, factor=1):
    queue, values = cl.CommandQueue(context), np.random.rand(8) * random.random() * factor
    buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=values)
    cl.enqueue_copy(queue, np.empty(8), buffer)

def test_factory(ctx_factory): upload(ctx_factory())
def test_idle(): assert cl.get_platforms()

class Case(unittest.TestCase):
    def test_method(self): upload(cl.create_some_context(False))
    def test_hides_errors(self):
        try: upload(cl.create_some_context(False), int(os.path.exists("changed")) + 1)
        except cl.Error: pass
"#;

#[test]
fn a_suite_with_no_markers_is_recorded_and_replays_with_no_driver() {
    let (board, desk) = (Scene::new(), Scene::on(Driver::None));
    [&board, &desk].iter().for_each(|scene| scene.write("test_suite.py", SUITE));
    pytest(&desk, "--cltape-capture caps").exits(4).says("add --cltape-record");
    pytest(&board, "--cltape-capture caps --cltape-record").succeeds().shows("4 passed");
    desk.write("caps/pytest.cltape", board.read("caps/pytest.cltape"));
    pytest(&desk, "--cltape-capture caps -n2").succeeds().shows("4 passed");
    pytest(&desk, "--cltape-capture caps -k idle").succeeds().shows("1 passed");

    desk.write("changed", "");
    let ran = pytest(&desk, "--cltape-capture caps").diverges().shows("1 failed, 3 passed");
    ran.shows("FAILED test_suite.py::Case::test_hides_errors")
        .shows("--cltape-capture caps --cltape-record");
    pytest(&desk, "--cltape-device vivante-imx6 -v -k factory").succeeds().shows("Vivante");
}

#[test]
fn a_marker_is_honoured_wherever_it_stands() {
    let scene = Scene::on(Driver::None);
    scene.write(
        "test_marked.py",
        r#"
import unittest, pytest, pyopencl as cl
from pyopencl.tools import pytest_generate_tests_for_pyopencl as pytest_generate_tests
on = pytest.mark.cltape

@on(device=["vivante-imx6", "vc4cl"])
class Case(unittest.TestCase):
    def test_method(self): assert "Vivante" in cl.get_platforms()[0].name

@pytest.mark.parametrize("name", [pytest.param("Vivante", marks=on(device="vivante-imx6"))])
def test_parameter(name): assert name in cl.get_platforms()[0].name

@on(device="mali-g610")
def test_factory(ctx_factory): assert "Mali" in ctx_factory().devices[0].name
"#,
    );
    pytest(&scene, "").exits(1).shows("1 failed, 2 passed").shows("test_method on vc4cl");
    scene.write("test_marked.py", "import unittest, pytest\n@pytest.mark.cltape(devise='pocl')\nclass Case(unittest.TestCase):\n def test(self): pass");
    let ran = pytest(&scene, "");
    assert!(
        ran.exit != cltape_format::Exit::Status(0)
            && ran.to_string().contains("takes only the keywords"),
        "{ran}"
    );
}

#[test]
fn tests_with_like_names_get_captures_of_their_own() {
    let scene = Scene::new();
    scene.write(
        "test_names.py",
        r#"
import subprocess, pytest
@pytest.mark.cltape(capture="caps/{test}.cltape")
@pytest.mark.parametrize("k", [1, -1])
def test_scale(k): subprocess.run(["clinfo", "-l"], check=True)
"#,
    );
    pytest(&scene, "--cltape-record").succeeds().shows("2 passed");
    assert_eq!(scene.path("caps").read_dir().unwrap().count(), 2);
}
