//! `cltape view` as Chromium shows it, and `cltape extract` as NumPy and OpenCV read it.

use serde_json::Value;

use super::kernels;
use crate::harness::{App, Driver, Scene, checkout};

/// Once the page has drawn its first transfer, this opens every kernel, changes to the numbers, and
/// puts what it saw in place of the page.
const PROBE: &str = r##"<script>
async function until(selector) {
  while (!document.querySelector(selector)) await new Promise((resolve) => setTimeout(resolve, 1));
}
until("#data canvas").then(async () => {
  const colours = (canvas) => new Set(new Uint32Array(canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.buffer)).size;
  const pictures = [...document.querySelectorAll("#data canvas")].map((it) => [it.width, it.height, colours(it)]);
  const timeline = colours(document.querySelector("#timeline canvas"));
  document.querySelectorAll("details").forEach((details) => (details.open = true));
  await until("details pre");
  const show = document.querySelector("select[name=show]");
  show.value = "numbers";
  show.dispatchEvent(new Event("change"));
  await until(".numbers");
  const numbers = [...document.querySelectorAll(".numbers tr:nth-child(2) td")].slice(1, 5).map((it) => Number(it.textContent));
  const seen = { pictures, timeline, numbers, title: document.title, text: document.body.innerText, stray: document.querySelectorAll("#planted, img").length };
  // The dump of the page would escape these characters.
  document.body.textContent = `SEEN${JSON.stringify(seen).replace(/[<>&]/g, "_")}SEEN`;
});
</script>"##;

/// Writes the page of these captures, and gives what the probe saw in it.
#[track_caller]
fn seen(scene: &Scene, captures: &str) -> Value {
    scene.cltape(&format!("view {captures} -o page.html")).succeeds();
    scene.write("probe.html", scene.text("page.html") + PROBE);
    let options = "--headless --no-sandbox --disable-gpu --disable-background-networking \
        --disable-component-update --virtual-time-budget=10000000 --dump-dom";
    let browser =
        App::new("chromium").args(options.split_whitespace()).arg(scene.path("probe.html"));
    let page = scene.bare(&browser).succeeds().stdout;
    let seen = page.rsplit("SEEN").nth(1).and_then(|seen| serde_json::from_str(seen).ok());
    seen.unwrap_or_else(|| panic!("the page drew nothing: {}", &page[..page.len().min(9000)]))
}

#[track_caller]
fn assert_shows(seen: &Value, texts: &[&str]) {
    let all = seen["text"].as_str().unwrap();
    texts.iter().for_each(|text| assert!(all.contains(text), "{text}: {all}"));
}

#[test]
fn the_example_has_its_picture_kernels_and_arguments_and_hostile_names_stay_text() {
    let scene = Scene::on(Driver::None);
    std::fs::copy(checkout("captures/pocl/edges.cltape"), scene.path("run.cltape")).unwrap();
    let page = seen(&scene, "run.cltape");
    assert!(
        page["pictures"][0][2].as_u64() > Some(10) && page["timeline"].as_u64() > Some(4),
        "{page}"
    );
    assert!(
        page["numbers"].as_array().unwrap().iter().filter(|it| it.is_u64()).count() == 4,
        "{page}"
    );
    assert_shows(&page, &["exit 0", "width = 96", "get_global_id", "No call failed."]);

    let hostile = "</script><img id=planted src=x onerror=document.title=1><!--{document}";
    let text = scene.cltape("dump run.cltape --format ron").stdout;
    scene.write(
        "hostile.ron",
        ["edges", "pthread", "blur_sobel", "TILED"]
            .iter()
            .fold(text, |text, it| text.replace(it, hostile)),
    );
    scene.cltape("pack hostile.ron -o '<img src=x>.cltape'").succeeds();
    let page = seen(&scene, "'<img src=x>.cltape'");
    assert_eq!((&page["stray"], &page["title"]), (&0.into(), &"_img src=x_.cltape".into()));
    assert_shows(
        &page,
        &["_/script__img id=planted src=x onerror=document.title=1__!--{document}"],
    );
}

#[test]
fn ffmpegs_frames_are_pictures_and_a_corrupted_one_shows_where_it_differs() {
    let (scene, app) = (Scene::new(), App::workload("ffmpeg_filters.sh").env("SIZE", "150x100"));
    scene.record(&app).succeeds();
    let rule = r#"(rules: [(when: (call: clEnqueueNDRangeKernel, kernel: "unsharp_local"), then: [Corrupt])])"#;
    scene.write("wrong.ron", rule);
    scene.under("record -o wrong.cltape --faults wrong.ron", &app).succeeds();
    let page = seen(&scene, "run.cltape wrong.cltape");
    let pictures = page["pictures"].as_array().unwrap();
    assert!(
        pictures.len() == 3 && pictures.iter().all(|it| it[0] == 150 && it[1] == 100),
        "{pictures:?}"
    );
    assert_shows(
        &page,
        &["avgblur_horiz", "15 of 36 transfers differ", "of 15000 uchar values differ"],
    );
}

#[test]
fn extracted_files_hold_what_the_application_had() {
    let scene = Scene::new();
    let picture = scene.record(&kernels("images")).succeeds().stdout;
    scene.cltape("extract run.cltape -o images").succeeds().shows("32 x 8 pixels of 4 uchar");
    assert!(scene.text("images/program-1.cl").contains("kernel void sharpen"));
    let floats = scene.record(&super::buried("pipeline")).succeeds().stdout;
    scene.cltape("extract run.cltape -o buffers").succeeds().shows("256 float; kernel \"twice\"");
    let script = r#"
import cv2, glob, numpy
def checksum(array):
    value = 2166136261
    for byte in array.tobytes():
        value = (value ^ byte) * 16777619 % 2**32
    return f"{value:08x}"
picture = cv2.imread(max(glob.glob("images/*.png")), cv2.IMREAD_UNCHANGED)[:, :, [2, 1, 0, 3]]
values = numpy.load(max(glob.glob("buffers/*.npy")))
assert (picture.shape, values.shape, values.dtype) == ((8, 32, 4), (256,), numpy.float32)
print("picture", checksum(picture))
print("pipeline", checksum(values))"#;
    scene.bare(&App::new("/usr/bin/python3").args(["-c", script])).prints(&(picture + &floats));
    scene.cltape("extract run.cltape -o buffers").refuses("is not an empty folder");
    scene.cltape("extract run.cltape -o more --call 1").refuses("call 1 moved no data");
}
