//! What kernels print.
//!
//! A driver writes that to the standard output, at some time before the launch is seen to complete.
//! To tell it from the application's own output, the recorder runs a launch that may print to its
//! end before the call returns. This is the only wait that the recorder adds.

use std::sync::atomic::Ordering::Release;

use cltape_api::{Args, Call, Class, Entry, Id, Kind, Printed, Reply, Value, cl};
use cltape_format::Attachment;
use cltape_format::raw::Mark;
use cltape_state::{Analyses, Include, Tracker, Unit};

use crate::{Inner, thread};

fn names_printf(text: &[u8]) -> bool {
    text.windows(6).any(|word| word == b"printf")
}

impl Inner {
    /// Notes whether the kernels of a program that is about to be built may print.
    pub(crate) fn note_build(&self, build: &Call, includes: Vec<Include>) {
        let (program, options) =
            (build.subject(), build.find(|kind| kind == Kind::Options).bytes());
        let source = self.tracker.lock().program(program).and_then(|it| it.source.clone());
        let Some(source) = source else { return };
        let files = includes.iter().filter_map(|include| include.content.as_deref());
        // Most sources never name it, and so need no analysis.
        let may_print = files.chain([&source.text, options]).any(names_printf) && {
            let unit = Unit::new(source, options, includes);
            unit.analysis(&Analyses::default()).is_none_or(|analysis| analysis.uses_printf)
        };
        self.set_printing(program, may_print);
    }

    pub(crate) fn note_link(&self, call: &Call, reply: &Reply) {
        if let Args::clLinkProgram { input_programs, .. } = call.args() {
            let may_print = input_programs.iter().any(|it| self.printing.lock().contains(it));
            self.set_printing(reply.result.id(), may_print);
        }
    }

    fn set_printing(&self, program: Id, may_print: bool) {
        let mut programs = self.printing.lock();
        _ = if may_print { programs.insert(program) } else { programs.remove(&program) };
        self.has.printing.store(!programs.is_empty(), Release);
    }

    /// Passes a call on. If it runs a kernel that may print, this also records what that prints.
    pub(crate) fn forward_printing(&self, call: &Call, mark: Mark) -> Reply {
        let Some((queue, others)) = self.log.guard(|| self.plan_printing(call)).flatten() else {
            return self.forward(call);
        };
        // The launch may depend on commands that their queues have yet to submit.
        others.into_iter().for_each(|other| _ = self.aside_on(Entry::clFlush, other));
        // The callbacks of earlier commands may write to the output too.
        self.aside_on(Entry::clFinish, queue);
        let mut reply = Reply::default();
        let printed = self.host.watch_output(&mut || {
            reply = self.forward(call);
            self.aside_on(Entry::clFinish, queue);
        });
        match printed {
            _ if !reply.succeeded(call) => {}
            Some(Printed { text, is_buffered }) => {
                let text = self.log.store_bytes(&text);
                text.inspect(|&text| {
                    self.log.attach(mark, &Attachment::Printed { text, is_buffered })
                });
            }
            None => self.log.gap("what a kernel printed while other text was being written".into()),
        }
        reply
    }

    /// The queue of a command whose output is to be recorded, and the process's other queues.
    fn plan_printing(&self, call: &Call) -> Option<(Id, Vec<Id>)> {
        self.has.printing().then_some(())?;
        let tracker = self.tracker.lock();
        let queue = tracker.place(call)?.queue;
        let kernels = tracker.commands_in(call).iter().filter_map(Call::launched);
        let mut programs = kernels.filter_map(|kernel| Some(tracker.get(kernel)?.parent));
        programs.any(|program| self.printing.lock().contains(&program)).then_some(())?;
        if let Some(cause) = obstacle(&tracker, call, queue) {
            drop(tracker);
            self.log.gap(format!("what a kernel printed {cause}"));
            return None;
        }
        let others = tracker.objects().count_referenced(Class::Queue) > 1;
        let all = others.then(|| tracker.objects().referenced()).into_iter().flatten();
        Some((
            queue,
            all.map(|(id, ..)| id).filter(|&id| id.is(Class::Queue) && id != queue).collect(),
        ))
    }
}

/// Why the recorder cannot wait for a launch, or would not see its output, if that is so.
fn obstacle(tracker: &Tracker, call: &Call, queue: Id) -> Option<&'static str> {
    let properties = tracker.context(tracker.context_of(queue)).map(|it| &it.properties[..]);
    let callback = cl::CL_PRINTF_CALLBACK_ARM as u64;
    if properties.is_some_and(|list| list.iter().step_by(2).any(|&name| name == callback)) {
        Some("through the callback of cl_arm_printf")
    } else if thread::is_in_callback() {
        Some("when it was launched from a callback")
    } else if tracker.is_held(call)
        || tracker.is_held(&Call::new(Entry::clFinish, [Value::Id(queue)]))
    {
        Some("when a user event held it or its queue")
    } else if tracker.objects().count_referenced(Class::Semaphore) > 0 {
        Some("while a semaphore could hold it")
    } else if tracker.memories.pointers().any(|svm| svm.flags & cl::CL_MEM_SVM_ATOMICS != 0) {
        Some("while it could wait for the host through SVM atomics")
    } else {
        None
    }
}
