//! The match modes, and the rules of a project file.

use crate::harness::{App, Scene};

/// The rule that a message proposes when `condition` holds.
fn proposed<'a>(messages: &'a str, condition: &str) -> &'a str {
    let line = messages.lines().find(|line| line.contains(condition));
    line.and_then(|line| line.split_once("cltape.ron: ")).unwrap_or_else(|| panic!("{messages}")).1
}

#[test]
fn each_rule_lets_its_own_difference_pass() {
    let (scene, app) = (Scene::new(), App::scenario("special", "salted"));
    let output = scene.record(&app).succeeds().stdout;
    let rules = [
        (r#"Source(r"constant uint run = \d+;")"#, "the source differs"),
        (r#"Options(r"-DRUN=\d+")"#, "options differs"),
        ("Buffer(size: 64, bytes: (8, 16))", "the data at ptr differs"),
        (r#"Argument(kernel: "salted", argument: 2)"#, "argument 2 (unused) differs"),
    ];
    let write = |left_out: &str| {
        let kept: Vec<_> =
            rules.iter().map(|rule| rule.0).filter(|&rule| rule != left_out).collect();
        scene.write("cltape.ron", format!("(rules: [{}])", kept.join(", ")));
    };
    for (rule, difference) in rules {
        write(rule);
        scene.replay(&app).diverges().says(difference);
    }
    write("");
    scene.replay(&app).succeeds().prints(&output).says("rules let some differences pass");
    scene.replay(&app.arg("7")).diverges();
}

#[test]
fn the_proposed_rules_untangle_a_pool() {
    let (scene, app) = (Scene::new(), App::scenario("special", "pool"));
    scene.round_trip(&app);
    let shuffled = app.env("ORDER", "ca");
    let messages = scene.replay(&shuffled).diverges().own_messages();
    insta::assert_snapshot!(messages);
    let input = proposed(&messages, "only reads");
    scene.write("cltape.ron", format!("(rules: [{input}])"));
    let messages = scene.replay(&shuffled).diverges().stderr;
    scene.write("cltape.ron", format!("(rules: [{input}, {}])", proposed(&messages, "overwrites")));
    scene.replay(&shuffled).succeeds().prints(&scene.bare(&shuffled).stdout);
}

#[test]
fn a_close_input_counts_as_the_recorded_one() {
    let (scene, app) = (Scene::new(), App::scenario("special", "rounded"));
    let output = scene.record(&app).succeeds().stdout;
    let replay = |ulps| scene.replay(&app.env("ULPS", ulps));
    replay("1").diverges();
    scene.write("cltape.ron", "(rules: [Close(element: Float, ulps: 2)])");
    replay("2").succeeds().prints(&output).says("rules let some differences pass");
    replay("3").diverges().says("the data at host_ptr differs");
    scene.write("cltape.ron", "(rules: [Close(element: Float, ulps: 2, size: 1024)])");
    replay("2")
        .diverges()
        .says("diverged at clEnqueueNDRangeKernel(kernel \"scale\"): argument 1 (by)");
}

#[test]
fn strict_demands_every_command_in_order() {
    let (scene, app) = (Scene::new(), App::scenario("special", "suite"));
    let output = scene.record(&app).succeeds().stdout;
    let strict = |order| scene.under("replay run.cltape --match strict", &app.env("ORDER", order));
    strict("abc").succeeds().prints(&output);
    strict("acb").diverges().says("command 3 of the recording is another");
    strict("ab").diverges().says("used 4 of 6 recorded commands");
    strict("abca").diverges().says("ran only 6 commands");
}

#[test]
fn shape_ignores_data_and_says_so() {
    let (scene, app) = (Scene::new(), App::scenario("special", "swallow"));
    let output = scene.record(&app).succeeds().stdout;
    let shape = |app| scene.under("replay run.cltape --match shape", &app);
    shape(app.arg("7")).succeeds().prints(&output).says("may be those of another computation");
    shape(App::scenario("special", "suite")).diverges();
}

#[test]
fn a_mistake_in_the_project_file_stops_the_run() {
    let (scene, app) = (Scene::new(), App::new("clinfo").arg("-l"));
    scene.record(&app).succeeds();
    scene.write("cltape.ron", "(rules: [\n  Sauce(\"x\"),\n])");
    scene.replay(&app).exits(125).says("cltape.ron").says("Source").prints("");
}
