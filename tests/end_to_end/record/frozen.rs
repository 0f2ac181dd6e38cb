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
fn raw_files_of_each_version() {
    let app = App::compiled("tests/workloads/clbench.c").args(["launch", "3"]);
    let output = Scene::new().bare(&app).succeeds().stdout;
    for raw in ["tests/frozen/1/raw", "tests/frozen/2/raw"].map(checkout) {
        let scene = Scene::on(Driver::None);
        scene.bare(&App::cltape("pack -o run.cltape").arg(raw)).succeeds();
        scene.under("replay run.cltape --match strict", &app).succeeds().prints(&output);
    }
}

#[test]
fn version_2() {
    let scene = Scene::on(Driver::None);
    scene.bare(&App::new("cp").arg("-r").arg(checkout("tests/frozen/.")).arg(".")).succeeds();
    scene.cltape("pack 2/board.ron -o packed.cltape").succeeds();
    let dump = scene.cltape("dump --all 2/board.cltape").succeeds().shows("QCOM").stdout;
    scene.cltape("dump --all packed.cltape").succeeds().prints(&dump);

    let scenarios = r#"for each in recording mutable-dispatch ion print; do "$1" $each; done"#;
    let board = App::shell(scenarios).arg(App::scenario("board", "ion").program());
    let printed = scene.bare(&App::new("cat").arg("2/board.txt")).succeeds().stdout;
    scene.under("replay 2/board.cltape --require-all", &board).succeeds().prints(&printed);

    // The first file has shared memory in parts. In the second, two processes share their past.
    let shapes = App::compiled("bench/shapes.c").args(["host-pointer", "2"]);
    scene.under("replay 2/parts.cltape --require-all", &shapes).succeeds();
    let forks = scene.cltape("dump --format ron 2/forks.cltape").succeeds();
    assert_eq!(forks.shows("the second child").stdout.matches("the parent").count(), 2);

    let example = App::example();
    let folder = example.program().parent().unwrap().display().to_string();
    let path = format!("{folder}:{}", std::env::var("PATH").unwrap());
    let test = App::shell(r#"cd 2 && exec "$1" test"#).arg(App::cltape("").program());
    scene.bare(&test.env("PATH", path)).succeeds().shows("2 passed");
}
