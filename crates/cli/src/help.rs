//! The first page of `--help`, which lists the subcommands by task. clap has one list for them all.

use std::fmt::Write;

use clap::Command;

const TASKS: [(&str, &[&str]); 7] = [
    ("Find bugs without the device", &["check", "mock", "sweep"]),
    ("Record on a device, and replay anywhere", &["record", "replay", "refresh"]),
    ("Test in CI", &["init", "test"]),
    ("Choose or describe a device", &["devices", "import", "probe"]),
    (
        "Look at a capture, or edit it",
        &["info", "dump", "view", "extract", "diff", "redact", "pack"],
    ),
    ("Report a driver's bug", &["report", "rerun", "reduce", "export"]),
    ("Set up", &["doctor", "library", "completions"]),
];

/// Gives the command a help page in which each subcommand stands under its task.
pub(crate) fn by_task(command: Command) -> Command {
    let (header, literal) = (command.get_styles().get_header(), command.get_styles().get_literal());
    let width = TASKS.iter().flat_map(|task| task.1).map(|name| name.len()).max().unwrap_or(0);
    let mut page = String::from("{about-with-newline}\n{usage-heading} {usage}\n\n");
    for (task, names) in TASKS {
        _ = writeln!(page, "{header}{task}:{header:#}");
        for subcommand in names.iter().filter_map(|name| command.find_subcommand(name)) {
            let (name, about) = (subcommand.get_name(), subcommand.get_about().cloned());
            _ = writeln!(
                page,
                "  {literal}{name:width$}{literal:#}  {}",
                about.unwrap_or_default()
            );
        }
        page.push('\n');
    }
    _ = write!(page, "{header}Options:{header:#}\n{{options}}{{after-help}}");
    command.help_template(page)
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::{TASKS, by_task};

    #[test]
    fn each_subcommand_stands_under_one_task() {
        let mut command = by_task(crate::Command::command());
        let shown = command.get_subcommands().filter(|it| !it.is_hide_set());
        let mut shown: Vec<_> = shown.map(|it| it.get_name()).collect();
        let mut listed = TASKS.map(|task| task.1).concat();
        shown.sort_unstable();
        listed.sort_unstable();
        assert_eq!(listed, shown);
        assert!(command.render_help().to_string().contains("Test in CI:\n  init         Write"));
    }
}
