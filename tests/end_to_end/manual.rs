//! The manual tells the truth: its commands print what it shows, and its index is up to date.

use std::fmt::Write;
use std::fs;

use cltape_api::status_name;
use cltape_findings::Kind;
use cltape_profile::Check;
use regex::Regex;

use crate::harness::{App, CLTAPE, Scene, cache, checkout};

/// Separates the outputs of commands.
const MARK: &str = "\u{1e}";

/// The commands of the `console` blocks of a page, each with the output that follows it.
fn transcript(page: &str) -> Vec<(&str, &str)> {
    let blocks = page.split("```console").skip(1).map(|rest| rest.split("\n```").next().unwrap());
    let steps = blocks.flat_map(|block| block.split("\n$ ").skip(1));
    steps.map(|step| step.split_once('\n').unwrap_or((step, ""))).collect()
}

/// A line of `...` stands for any lines, and `...` inside a line for any part of that line.
fn is_shown(printed: &str, shown: &str) -> bool {
    let line = |line: &str| match line {
        "..." => "(?:.*\n)*".to_owned(),
        _ => regex::escape(line).replace(r"\.\.\.", ".*") + " *\n",
    };
    let pattern = format!("^{}$", shown.lines().map(line).collect::<String>());
    Regex::new(&pattern).unwrap().is_match(printed) || by_writer(printed) == by_writer(shown)
}

/// The lines of cltape, and the others. cltape prints while the application runs, so either may be first.
fn by_writer(output: &str) -> (Vec<&str>, Vec<&str>) {
    output.lines().partition(|line| line.starts_with("cltape: "))
}

/// Types the commands of a page into one shell, at the top of a checkout in which cltape is built.
#[track_caller]
fn follow(page: &str) {
    let (scene, steps) = (Scene::new(), transcript(page));
    assert!(!steps.is_empty(), "the page has no command");
    let set_up =
        r#"mkdir -p examples target/debug && cp -r "$1" examples && ln -s "$2" target/debug"#;
    scene.bare(&App::shell(set_up).arg(checkout("examples/tutorial")).arg(CLTAPE)).succeeds();

    let mut script = String::from("exec 2>&1\n");
    for (command, _) in &steps {
        // The status is kept for `echo $?`.
        writeln!(script, "{command}\nended=$?; printf {MARK}; (exit $ended)").unwrap();
    }
    let output = scene.bare(&App::shell(&script)).stdout;
    let outputs: Vec<_> = output.split_terminator(MARK).collect();
    for ((command, shown), printed) in steps.iter().zip(&outputs) {
        assert!(is_shown(printed, shown), "$ {command}\n{printed}--- but the page shows\n{shown}");
    }
    assert_eq!(outputs.len(), steps.len(), "{output}");
}

fn page(path: &str) -> String {
    fs::read_to_string(checkout(path)).unwrap()
}

#[test]
fn the_readme_finds_its_bug() {
    follow(page("README.md").split("\n## ").find(|it| it.starts_with("Find a bug")).unwrap());
}

#[test]
fn the_tutorial_on_porting() {
    follow(&page("docs/tutorial-port.md"));
}

#[test]
fn the_tutorial_on_ci() {
    follow(&page("docs/tutorial-ci.md"));
}

#[test]
fn the_tutorial_on_reports() {
    follow(&page("docs/tutorial-report.md"));
}

#[test]
fn only_dots_stand_for_other_text() {
    assert!(is_shown("a 1 b\nx\ny\n[c]\n", "a ... b\n...\n[c]"));
    for printed in ["a 1\n b\n[c]\n", "a 1 b\nc\n", "a 1 b\n[c]\nmore\n", ""] {
        assert!(!is_shown(printed, "a ... b\n...\n[c]"), "{printed:?}");
    }
    assert!(is_shown("", "") && !is_shown("error\n", ""));
    assert!(is_shown("a\ncltape: b\n", "cltape: b\na") && !is_shown("a\nb\n", "b\na"));
}

/// `docs/findings.md` with the rows of its two tables made from the code.
fn index(old: &str) -> String {
    let finding = |it: &Kind| [it.summary(), it.why(), it.fix()].join(" | ");
    let check = |it: &Check| format!("{} | `{}`", it.description(), status_name(it.status()));
    let tables = [
        Vec::from_iter(Kind::ALL.iter().map(|it| (it.name(), finding(it)))),
        Vec::from_iter(Check::ALL.iter().map(|it| (it.name(), check(it)))),
    ];
    let (mut tables, mut new) = (tables.into_iter(), String::new());
    for line in old.lines().filter(|line| !line.starts_with("| `")) {
        writeln!(new, "{line}").unwrap();
        if line.starts_with("|---") {
            for (name, cells) in tables.next().expect("the page has two tables") {
                writeln!(new, "| `{name}` | {cells} |").unwrap();
            }
        }
    }
    assert!(tables.next().is_none(), "the page has two tables");
    new
}

#[test]
fn the_index_of_findings_and_checks_is_up_to_date() {
    let (old, fresh) = (page("docs/findings.md"), cache("findings.md"));
    let new = index(&old);
    fs::write(&fresh, &new).unwrap();
    assert!(new == old, "the index is stale; run: cp {} docs/findings.md", fresh.display());
}

#[test]
fn each_link_leads_to_a_file_and_a_heading() {
    let link = Regex::new(r"\]\(([^)#:]*)(?:#([^)]*))?\)").unwrap();
    let anchor = |heading: &str| {
        let kept = |it: &char| it.is_alphanumeric() || " -_".contains(*it);
        String::from_iter(heading.trim().to_lowercase().chars().filter(kept)).replace(' ', "-")
    };
    let docs = fs::read_dir(checkout("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = docs.filter(|path| path.extension().is_some_and(|it| it == "md"));
    let mut broken = Vec::new();
    for path in pages.chain(["README.md", "captures/README.md"].map(checkout)) {
        for found in link.captures_iter(&fs::read_to_string(&path).unwrap()) {
            let file = &found[1];
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let text = fs::read_to_string(&target).unwrap_or_default();
            let headings = text.lines().filter(|line| line.starts_with('#'));
            let mut anchors = headings.map(|line| anchor(line.trim_start_matches('#')));
            let has_heading = found.get(2).is_none_or(|name| anchors.any(|it| it == name.as_str()));
            if !target.exists() || !has_heading {
                broken.push(format!("{}: {}", path.display(), &found[0]));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}
