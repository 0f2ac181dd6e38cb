//! The reports, as a browser and an XML parser read them.

use super::text;
use crate::harness::{App, Scene};

const HOSTILE: &str = "</pre><script>document.title=1</script><b id=\"planted\">]]>&amp;";

/// A run with markup in its output, in a kernel's name and in its build options.
fn reported() -> Scene {
    let scene = Scene::new();
    let script = r#"
import sys, pyopencl as cl
print(sys.argv[1], "\x1b[2J\ufffe", flush=True)
context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
cl.Kernel(cl.Program(context, "kernel void k() {}").build(["-DA=<i>"]), sys.argv[1])"#;
    let app = App::new("/usr/bin/python3").args(["-c", script, HOSTILE]);
    let test = "test --dry --name '<u>' --junit out/junit.xml --html out/page.html --device";
    scene.under(&format!("{test} vc4cl --update"), &app).succeeds();
    let ran = scene.under(&format!("{test} vc4cl pocl"), &app).exits(1);
    assert!(!ran.stdout.contains('\x1b'), "{ran}");
    scene
}

#[test]
fn junit_keeps_text_as_text() {
    let script = r#"
import sys, xml.etree.ElementTree as xml
suite = xml.parse("out/junit.xml").find("testsuite")
print(suite.get("tests"), suite.get("failures"), sorted({element.tag for element in suite.iter()}))
failure = suite.find("testcase[@name='pocl']/failure")
print(failure.get("type"), "+  " + sys.argv[1] in failure.text, "clCreateKernel(" + sys.argv[1] in failure.text)"#;
    let read = reported().bare(&App::new("/usr/bin/python3").args(["-c", script, HOSTILE]));
    read.succeeds()
        .prints("2 1 ['failure', 'system-out', 'testcase', 'testsuite']\nnew True True\n");
}

#[test]
fn a_cell_of_the_page_opens_its_diff_and_its_calls_in_chromium() {
    let scene = reported();
    // The page itself has no script. This one clicks a cell, and says what can then be seen.
    let probe = r##"<script>
const seen = () => [...document.querySelectorAll("section")].filter(s => s.offsetHeight).map(s => s.innerText).join();
const before = seen();
document.querySelector("td:has(.new) a").click();
const stray = document.querySelectorAll("#planted, i, u").length;
document.body.innerText = `before: "${before}" stray: ${stray} title: ${document.title} after: ${seen()}`;
</script>"##;
    let page = text(&scene, "out/page.html");
    assert!(!page.contains("<script") && !page.contains("src=") && !page.contains("<link"));
    // A failure that matches its snapshot is not shown as working, and its reason comes first.
    let matching =
        r#"<b>fails</b> <span class="passed">snapshot: passed</span><small>clCreateKernel gave "#;
    assert!(page.contains(matching) && page.contains("works in 0 of 2"), "{page}");
    scene.write("probe.html", page.replace("default-src 'none';", "") + probe);
    let options = [
        "--headless",
        "--no-sandbox",
        "--disable-gpu",
        "--disable-background-networking",
        "--dump-dom",
    ];
    let ran =
        scene.bare(&App::new("chromium").args(options).arg(scene.path("probe.html"))).succeeds();
    ran.shows("before: \"\" stray: 0 title: cltape test: 1 passed, 1 new after: -u-@pocl: fails; snapshot: new")
        .shows("&lt;/pre&gt;&lt;script&gt;document.title=1")
        .shows("clBuildProgram(program=program#1");
}
