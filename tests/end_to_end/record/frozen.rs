//! Files of each released format still mean what they did.

use crate::harness::{App, Driver, Scene, checkout};

#[test]
fn version_1() {
    let scene = Scene::on(Driver::None);
    scene.bare(&App::new("cp").arg("-r").arg(checkout("tests/frozen/1/.")).arg(".")).succeeds();
    scene.cltape("pack edges.ron -o packed.cltape").succeeds();
    let dump =
        scene.cltape("dump --all edges.cltape").succeeds().shows("clEnqueueNDRangeKernel").stdout;
    scene.cltape("dump --all packed.cltape").succeeds().prints(&dump);

    let example = App::example();
    let test = App::cltape("test").env("PATH", example.program().parent().unwrap());
    scene.bare(&test).succeeds().shows("2 passed");
}

#[test]
fn raw_files_of_version_1() {
    let scene = Scene::on(Driver::None);
    scene.bare(&App::cltape("pack -o run.cltape").arg(checkout("tests/frozen/1/raw"))).succeeds();
    let app = App::compiled("tests/workloads/clbench.c").args(["launch", "3"]);
    let output = Scene::new().bare(&app).succeeds().stdout;
    scene.under("replay run.cltape --match strict", &app).succeeds().prints(&output);
}
