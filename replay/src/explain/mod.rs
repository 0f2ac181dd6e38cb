//! What to tell the user about a divergence: what differs, the likely cause, and what to do next.

mod detail;
mod nearest;

use std::env::consts::ARCH;

use cltape_api::{Call, Class, Entry, Host, Kind};
use cltape_format::session::variable;
use cltape_format::text::shell_words;
use cltape_format::{Purpose, Summary};
use cltape_state::{Facts, Rows};

use self::nearest::{Candidate, Difference, Search, Wanted};
use crate::Settings;
use crate::index::{Index, Recording};
use crate::key::{Detail, Field, Key, Keyer};
use crate::model::{Content, Enqueued, Inputs, Model};
use crate::rules::PROJECT_FILE;

const MOST_DIFFERENCES: usize = 3;
const RANDOM_INPUT: &str = "\nlikely cause: random input, or bytes that the application never initialised\n\
    help: to zero memory from malloc, record with --steady";
const ARCHITECTURES: &str = "; a size_t or a pointer in data cannot cross between them, and floats may round differently\n\
    help: if only their last bits differ, add to the rules of cltape.ron: Close(element: Float, ulps: 4)";
const BINARY_CACHE: &str = "the application keeps a cache of program binaries, which was in another state \
    for the recording; record with --steady, or turn the cache off";

pub(crate) struct Explainer<'a> {
    pub(crate) recording: &'a Recording,
    pub(crate) settings: &'a Settings,
    pub(crate) host: &'a dyn Host,
    pub(crate) index: &'a Index,
    pub(crate) model: &'a Model,
    pub(crate) own: Option<usize>,
}

/// What the explanation of a field can draw on.
#[derive(Default)]
struct Circumstances<'a> {
    /// The host memory that the call takes.
    rows: Option<Rows>,
    /// The size of the allocation that it goes to, and the offset there.
    target: Option<(u64, u64)>,
    kernel: Option<&'a str>,
}

impl Explainer<'_> {
    fn search(&self, wanted: Wanted, keyer: Keyer) -> (Option<Candidate>, impl Fn(Entry) -> bool) {
        let (fields, (tried, entries)) = (keyer.into_fields(), Default::default());
        let mut search = Search {
            wanted,
            fields: &fields,
            index: self.index,
            process: 0,
            own: self.own,
            tried,
            entries,
            best: None,
        };
        for process in self.recording.applications() {
            search.process = process;
            // The capture was read without an error when it was opened.
            _ = self.recording.scan(process, &mut search);
        }
        let Search { best, entries, .. } = search;
        (best, move |entry| entries.contains(&entry))
    }

    /// The command that would bring the capture up to date, and lose nothing else that it holds.
    fn record_again(&self) -> String {
        let (capture, command) = (&self.recording.capture, &self.settings.command);
        let (run, summary) = (capture.run(), Summary::of(capture).unwrap_or_default());
        let emulated = summary.stacks.iter().find_map(|stack| stack.emulated.clone());
        let place = match summary.devices() {
            _ if emulated.is_some() => String::new(),
            names if names.is_empty() => " this on the recorded device".into(),
            names => format!(" this on {names}"),
        };
        let line = std::env::var(variable::RECORD_AGAIN).unwrap_or_else(|_| {
            let mut words = vec!["cltape", "record"];
            words.extend(emulated.iter().flat_map(|name| ["--device", name]));
            words.extend(run.steady.then_some("--steady"));
            words.extend(
                (run.appended || shell_words(&run.command) != *command).then_some("--append"),
            );
            let path = self.settings.capture.to_string_lossy();
            format!("{} -- {command}", shell_words(&[&words[..], &["-o", &path]].concat()))
        });
        format!("\nhelp: to record again, run{place}: {line}")
    }

    pub(crate) fn call(&self, call: &Call, facts: &Facts) -> String {
        let mut keyer = Keyer::explaining();
        self.model.key(call, facts, &mut keyer);
        let (nearest, has) = self.search(Wanted::Call(call.entry), keyer);
        let is_cache = call.entry == Entry::clCreateProgramWithBinary
            || (call.entry == Entry::clCreateProgramWithSource
                && has(Entry::clCreateProgramWithBinary));
        let cause =
            if is_cache { format!("\nlikely cause: {BINARY_CACHE}") } else { String::new() };
        let is_comparable = |nearest: &Candidate| {
            !nearest.differences.is_empty()
                && nearest
                    .differences
                    .iter()
                    .all(|difference| !matches!(difference.field().detail, Detail::Query(_)))
        };
        let is_described = self
            .recording
            .capture
            .processes()
            .iter()
            .any(|process| process.purpose == Purpose::Description);
        let text = match nearest.filter(is_comparable) {
            Some(nearest) => {
                let kernel = call.find(|kind| kind == Kind::Handle(Class::Kernel)).id();
                let kernel = self.model.tracker.kernel_name(kernel);
                let circumstances = Circumstances { kernel, ..Default::default() };
                return self.compare(&nearest, &circumstances, cause);
            }
            None if call.subject().is_fixed() && !is_described => {
                "the recording never asked this, and a capture that was made without the cltape command describes only what was asked"
            }
            None if call.query().is_some() => "the recording never asked this",
            None => "the recording never made this call",
        };
        format!("{text}{cause}{}", self.record_again())
    }

    pub(crate) fn creation(
        &self,
        call_key: Key,
        content: Content,
        rows: Rows,
        size: u64,
    ) -> String {
        let mut keyer = Keyer::explaining();
        Model::data_key(call_key, Some(content), &mut keyer);
        self.data(
            call_key,
            keyer,
            &Circumstances { rows: Some(rows), target: Some((size, 0)), kernel: None },
        )
    }

    pub(crate) fn command(&self, command: &Enqueued, inputs: &Inputs) -> String {
        let mut keyer = Keyer::explaining();
        self.model.command_key(command, inputs, &mut keyer);
        let shared =
            inputs.changed.first().and_then(|it| Some((it.store.shared?.0, (it.store.size, 0))));
        let (rows, target) =
            if inputs.sent.is_some() { (command.input, command.target()) } else { shared.unzip() };
        self.data(command.call_key, keyer, &Circumstances { rows, target, kernel: None })
    }

    fn data(&self, call_key: Key, keyer: Keyer, circumstances: &Circumstances<'_>) -> String {
        match self
            .search(Wanted::Data(call_key), keyer)
            .0
            .filter(|nearest| !nearest.differences.is_empty())
        {
            Some(nearest) => self.compare(&nearest, circumstances, String::new()),
            None => format!("the recording ended before this command ran{}", self.record_again()),
        }
    }

    fn compare(
        &self,
        nearest: &Candidate,
        circumstances: &Circumstances<'_>,
        mut advice: String,
    ) -> String {
        let mut text = String::new();
        for (position, difference) in nearest.differences.iter().take(MOST_DIFFERENCES).enumerate()
        {
            let (shown, own_advice) = self.show(difference, circumstances);
            let (name, also) =
                (&difference.field().name, if position == 0 { "" } else { "\n  also, " });
            let parameter = if name.contains(' ') { "" } else { "parameter " };
            text += &format!("{also}{parameter}{name} differs{shown}");
            if advice.is_empty() {
                advice = own_advice;
            }
        }
        let process = &self.recording.capture.processes()[nearest.process];
        let of = if self.recording.applications().count() > 1 {
            format!(" of `{}`", shell_words(&process.command))
        } else {
            String::new()
        };
        if process.architecture != ARCH {
            advice = format!(
                "\nnote: the capture is from {}, and this run is on {ARCH}{ARCHITECTURES}{advice}",
                process.architecture
            );
        }
        format!(
            "{text}\n  nearest   record {}{of}: {}{advice}{}",
            nearest.line,
            nearest.call,
            self.record_again()
        )
    }

    /// The two values of a field, and the advice that goes with its kind.
    fn show(&self, difference: &Difference, circumstances: &Circumstances<'_>) -> (String, String) {
        let Difference { recorded, live } = difference;
        let mut shown = detail::values(recorded.as_ref(), live.as_ref());
        let rule = |when: &str, rule: String| {
            format!("\nhelp: if {when}, add to the rules of {PROJECT_FILE}: {rule}")
        };
        let field = difference.field();
        let advice = match &field.detail {
            Detail::Source(_) => {
                "\nlikely cause: a changed kernel\nhelp: --fallback runs changed kernels on an emulated device".to_owned() + &rule("this text varies harmlessly", r#"Source(r"PATTERN")"#.into())
            }
            Detail::Options(_) => rule("an option varies harmlessly", r#"Options(r"PATTERN")"#.into()),
            Detail::Scalar { .. } => {
                let index = field.name.split(' ').nth(1).unwrap_or_default();
                let ignore = |kernel| rule("it does not affect the results", format!("Argument(kernel: {kernel:?}, argument: {index})"));
                circumstances.kernel.map(ignore).unwrap_or_default() + "\nhelp: --match shape ignores all values and data"
            }
            Detail::Data(_) => {
                let mut advice = RANDOM_INPUT.to_owned();
                if let Some((range, compared)) = self.compare_data(recorded.as_ref(), circumstances.rows) {
                    shown = compared;
                    if let Some((size, offset)) = circumstances.target.filter(|&(size, _)| range.len() as u64 <= size / 2) {
                        let (start, end) = (offset + range.start as u64, offset + range.end as u64);
                        advice += &rule("these bytes do not affect the results", format!("Buffer(size: {size}, bytes: ({start}, {end}))"));
                    }
                }
                advice + "\nhelp: --match shape ignores all values and data"
            }
            Detail::History { .. } => {
                let arguments = [live, recorded].into_iter().flatten().find_map(|field| match &field.detail {
                    Detail::History { arguments, .. } => arguments.first(),
                    _ => None,
                });
                let rules = arguments.map(|(kernel, index)| {
                    let named = format!("(kernel: {kernel:?}, argument: {index})");
                    rule("the kernel only reads that argument", format!("Input{named}"))
                        + &rule("it overwrites it without reading it", format!("Output{named}"))
                });
                "\nlikely cause: other commands ran on this memory before, as in a pool or a buffer that tests share".to_owned() + &rules.unwrap_or_default()
            }
            Detail::Race(_) => "\nhelp: two commands race when one writes what the other uses, and no event or wait orders them".into(),
            _ => String::new(),
        };
        (shown, advice)
    }

    fn compare_data(
        &self,
        recorded: Option<&Field>,
        rows: Option<Rows>,
    ) -> Option<(std::ops::Range<usize>, String)> {
        let Detail::Data(Some(blob)) = recorded?.detail else { return None };
        let mut live = Vec::new();
        rows?.read(self.host, &mut |bytes| live.extend_from_slice(bytes));
        detail::data(&self.recording.capture.read(blob).ok()?, &live)
    }

    pub(crate) fn unsupported(&self, what: &str) -> String {
        format!(
            "it involves {what}, which cannot be replayed\nhelp: the limits of replay are listed in cltape's docs/replay.md"
        )
    }

    pub(crate) fn doubt(&self) -> String {
        let why = match self.own {
            Some(_) => "this run has made the call more often, or after other launches",
            None => "no recorded process has this command line",
        };
        format!(
            "the recording holds differing answers to this call, and which is meant is in doubt: {why}{}",
            self.record_again()
        )
    }

    pub(crate) fn no_data(&self, command: &str) -> String {
        format!(
            "the capture lacks the data of {command}, which the recorded run did not wait for at this point{}",
            self.record_again()
        )
    }

    /// `expected` is the number of the command that the recorded process ran at this position.
    pub(crate) fn out_of_order(&self, position: usize, expected: Option<usize>) -> String {
        let titles = crate::usage::titles(self.recording, |number, _| Some(number) == expected);
        let what = match (titles.first(), self.own) {
            (Some(title), _) => {
                format!("command {} of the recording is another: {title}", position + 1)
            }
            (None, Some(_)) => format!("the recorded process ran only {position} commands"),
            (None, None) => "no recorded process has this command line".into(),
        };
        format!(
            "{what}\nhelp: --match strict demands the recorded commands in order; --match data does not"
        )
    }
}

pub(crate) fn lost_race(title: &str) -> String {
    format!(
        "replay diverged at {title}: in the recording a later command raced with it, and in this run none did\n\
         help: its result may depend on that race; order the two commands with an event, and record again"
    )
}
