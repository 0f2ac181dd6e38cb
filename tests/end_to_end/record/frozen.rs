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
