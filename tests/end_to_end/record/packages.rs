//! The archive, the .deb and the wheel each work outside the checkout.

use crate::harness::{App, CLTAPE, Scene, checkout};

#[test]
fn each_package_records_replays_and_checks() {
    let scene = Scene::new();
    scene.bare(&App::new("strip").args([CLTAPE, "-o", "cltape"])).succeeds();
    // With the environment of the tests, which may say where pip finds packages.
    let mut package = std::process::Command::new(checkout("scripts/package"));
    let target = format!("{}-unknown-linux-gnu", std::env::consts::ARCH);
    package.args([&target, "./cltape", "dist"]).current_dir(scene.path(""));
    assert!(package.status().unwrap().success());

    let install = "set -e; mkdir archive; tar -C archive --strip-components=1 -xf dist/*.tar.gz
        dpkg-deb -x dist/*.deb deb
        /usr/bin/python3 -m venv --system-site-packages wheel
        wheel/bin/pip install --quiet --no-index dist/*.whl";
    scene.bare(&App::shell(install)).succeeds();
    scene.bare(&App::shell("lintian --fail-on error dist/*.deb")).succeeds();
    let app = App::scenario("transfers", "write-rect");
    let expected = scene.bare(&app).succeeds().stdout;
    for prefix in ["archive", "deb/usr", "wheel"] {
        for wrapper in ["record -o", "replay"] {
            let script = format!("{prefix}/bin/cltape {wrapper} run.cltape -- \"$1\" write-rect");
            scene.bare(&App::shell(&script).arg(app.program())).succeeds().prints(&expected);
        }
    }
    let example = "cp -r archive/share/doc/cltape/examples/tutorial . && cd tutorial
        cc -g blur.c -o blur -lOpenCL";
    scene.bare(&App::shell(example)).succeeds();
    for prefix in ["archive", "deb/usr", "wheel"] {
        // With no driver, and with nothing from the cache of the other tests.
        let check = App::shell(&format!(
            "cd tutorial && ../{prefix}/bin/cltape check --device mali-g610 -- ./blur"
        ));
        let check =
            check.env("OCL_ICD_VENDORS", "/none").env("CLTAPE_CACHE_DIR", scene.path("cache"));
        scene.bare(&check).exits(1).shows("error[out_of_bounds]").shows("blur.cl:3");
    }
    for prefix in ["archive", "deb/usr"] {
        let library = app.clone().env("LD_LIBRARY_PATH", format!("{prefix}/lib/cltape/drop-in"));
        scene.bare(&library.env("CLTAPE_REPLAY", "run.cltape").arg("7")).diverges();
    }
    scene.bare(&App::shell("wheel/bin/python -m pytest --markers")).shows("cltape");
    scene.bare(&App::shell("zcat deb/usr/share/man/man1/cltape-record.1.gz")).shows("append");
    let completes = ". archive/share/bash-completion/completions/cltape
        COMP_WORDS=(cltape rep) COMP_CWORD=1; _cltape cltape rep cltape; echo ${COMPREPLY[@]}";
    scene.bare(&App::new("bash").args(["-c", completes])).prints("replay report\n");
}
