use super::buried;
use crate::harness::{App, Driver, Scene};

#[test]
fn two_drivers_differ_on_one_screen() {
    let (pocl, rusticl) = (Scene::new(), Scene::on(Driver::Rusticl));
    for scene in [&pocl, &rusticl] {
        scene.record(&App::workload("clfft_roundtrip.sh")).succeeds();
    }
    pocl.write("other.cltape", rusticl.read("run.cltape"));
    let ran = pocl.cltape("diff run.cltape other.cltape").diverges();
    let ran = ran.shows("llvmpipe").shows("CL_DEVICE_MAX_WORK_GROUP_SIZE").shows("ULPs");
    let screen = ran.shows("first kernel \"fft_fwd\", argument 1").stdout;
    assert!(screen.lines().count() <= 24 && screen.lines().all(|it| it.len() <= 120), "{screen}");

    let ran = pocl.cltape("diff run.cltape other.cltape --ulps 3000000000 --all").succeeds();
    ran.shows("CL_DEVICE_VENDOR_ID").shows("no difference in");
}

#[test]
fn two_versions_of_an_application_differ_in_their_arguments() {
    let scene = Scene::new();
    scene.record(&buried("pipeline")).succeeds();
    scene.cltape("diff run.cltape run.cltape").succeeds().shows("no difference in");

    scene.under("record -o seeded.cltape", &buried("pipeline").arg("3")).succeeds();
    let ran = scene.cltape("diff run.cltape seeded.cltape").diverges();
    ran.shows("5 calls have other arguments, first call 8, clCreateBuffer: the data sent");

    let text = scene.cltape("dump run.cltape --format ron").stdout;
    scene.write("edited.ron", text.replace("& 1023", "& 511"));
    scene.cltape("pack edited.ron -o edited.cltape").succeeds();
    let ran = scene.cltape("diff run.cltape edited.cltape").diverges();
    ran.shows("line 12 of the source").shows("& 511").shows("no difference in 4 outputs");
}

#[test]
fn a_status_and_what_follows_from_it_are_shown() {
    let scene = Scene::new();
    scene.record(&buried("pipeline")).succeeds();
    let failing = "record -o failed.cltape --fail clCreateKernel:3=CL_OUT_OF_RESOURCES";
    scene.under(failing, &buried("pipeline")).exits(1);
    scene
        .cltape("diff run.cltape failed.cltape")
        .diverges()
        .shows("with injected faults")
        .shows("clCreateKernel of kernel \"scale\"\n  A  CL_SUCCESS\n  B  CL_OUT_OF_RESOURCES")
        .shows("12 calls are only in A")
        .shows("the commands ended differently\n  A  status 0\n  B  status 1");
}
