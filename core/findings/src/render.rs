//! A finding as text, in the form of a compiler's message.

use std::fmt;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use crate::{Finding, Location, Severity};

impl Finding {
    /// The facts below the source line, each with its heading. Every report lists these.
    pub fn details(&self) -> Vec<(&'static str, String)> {
        let work_item = self.work_item.as_ref().map(|id| {
            format!("({})", id.iter().map(u64::to_string).collect::<Vec<_>>().join(", "))
        });
        let argument = self.argument.as_ref().map(|argument| match argument.name.as_str() {
            "" => argument.index.to_string(),
            name => format!("{} (`{name}`)", argument.index),
        });
        let assumed = self.assumed.as_ref();
        let details = [
            ("kernel", self.kernel.clone()),
            ("work-item", work_item),
            ("argument", argument),
            ("call", self.call.clone()),
            ("memory", self.memory.clone()),
            ("seen", (self.count > 1).then(|| format!("{} times", self.count))),
            ("device", (!self.devices.is_empty()).then(|| self.devices.join(", "))),
            ("assumed", assumed.map(|it| format!("{}. {}", it.value, it.how_to_override))),
            ("why", Some(self.why().to_owned())),
            ("fix", Some(self.fix().to_owned())),
        ];
        details.into_iter().filter_map(|(heading, text)| Some((heading, text?))).collect()
    }

    /// One line with nothing of this machine in it, for a snapshot or a list.
    pub fn brief(&self) -> String {
        let kernel = self.kernel.as_ref().map(|name| format!(" in \"{name}\"")).unwrap_or_default();
        let message = self.message.lines().next().unwrap_or_default();
        let line = format!("{}[{}]{kernel}: {message}", self.severity().name(), self.kind.name());
        line.replace(char::is_control, "\u{fffd}")
    }

    /// Notes take one line each, so that they do not hide the errors.
    pub fn brief_if_note(&self, coloured: bool) -> String {
        match self.severity() {
            Severity::Note if self.count > 1 => format!("{} ({} times)", self.brief(), self.count),
            Severity::Note => self.brief(),
            _ => self.render(coloured),
        }
    }

    pub fn render(&self, coloured: bool) -> String {
        let level = match self.severity() {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
            Severity::Note => Level::NOTE,
        };
        let mut group = Group::with_title(level.primary_title(&self.message).id(self.kind.name()));
        for (index, at) in self.locations.iter().enumerate() {
            let kind = if index == 0 { AnnotationKind::Primary } else { AnnotationKind::Context };
            let label = Some(at.label.as_str()).filter(|label| !label.is_empty());
            let snippet = Snippet::source(&at.text).line_start(at.line as usize).path(at.path());
            group = group.element(snippet.annotation(kind.span(at.span()).label(label)));
        }
        for (heading, text) in self.details() {
            // The renderer passes these through as they are, and the application chose some words.
            let text = text.replace(|it: char| it.is_control() && it != '\n', "\u{fffd}");
            group = group.element(Level::NOTE.with_name(heading).message(text));
        }
        let renderer = if coloured { Renderer::styled() } else { Renderer::plain() };
        renderer.render(&[group])
    }
}

impl Location {
    pub fn path(&self) -> &str {
        self.file.as_deref().unwrap_or("<source>")
    }

    /// The bytes of the line to put carets under: the word at the column, or else one character.
    pub fn span(&self) -> Range<usize> {
        let start = match self.column {
            0 => self.text.len() - self.text.trim_start().len(),
            column => self.text.floor_char_boundary(column as usize - 1),
        };
        let rest = &self.text[start..];
        let word = rest.find(|it: char| !it.is_alphanumeric() && it != '_').unwrap_or(rest.len());
        start..start + word.max(rest.chars().next().map_or(0, char::len_utf8))
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(false))
    }
}

#[cfg(test)]
mod tests {
    use crate::{Argument, Finding, Kind, Location};

    #[test]
    fn a_finding_shows_its_line_and_its_details() {
        let source = "kernel void k(global int *out) {\r\n  out[9] = 1;\r\n}";
        let finding = Finding {
            kernel: Some("k".into()),
            work_item: Some(vec![3, 0]),
            argument: Some(Argument { index: 0, name: "out".into() }),
            count: 4,
            ..Finding::new(Kind::OutOfBounds, "a write is past the end")
        };
        let expected = "\
error[out_of_bounds]: a write is past the end
 --> <source>:2:3
  |
2 |   out[9] = 1;
  |   ^^^ here
  |
  = kernel: k
  = work-item: (3, 0)
  = argument: 0 (`out`)
  = seen: 4 times
  = why: A device may corrupt other data, stop the kernel or reset the GPU.
  = fix: Test the index against the size, or allocate more.";
        let at = Location::in_source(source, None, 2, 3).labelled("here");
        assert_eq!(finding.at(at).to_string(), expected);
    }

    #[test]
    fn any_line_and_column_can_be_shown() {
        for (line, column) in (0..4).flat_map(|line| (0..9).map(move |column| (line, column))) {
            let at = Location::in_source("é\t\u{1b}é\n", None, line, column);
            let text = Finding::new(Kind::DataRace, "\u{1b}[2J").at(at).to_string();
            assert!(text.starts_with("error[data_race]") && !text.contains('\u{1b}'), "{text}");
        }
    }
}
