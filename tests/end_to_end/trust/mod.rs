//! Captures and profiles from strangers. `docs/trust.md` says what must hold.

mod limits;
mod memory;
mod reach;
mod terminal;

use cltape_format::{Capture, Record, Recorded, Writer};

use crate::harness::Scene;

impl Scene {
    /// Writes `forged.cltape`: `run.cltape` with a change to each call that `is_it` picks.
    fn forge(&self, is_it: impl Fn(&Recorded) -> bool, change: impl Fn(&mut Recorded)) {
        let capture = Capture::open(&self.path("run.cltape")).unwrap();
        let (mut writer, mut changed) = (Writer::new(Vec::new(), capture.run()).unwrap(), 0);
        for (number, process) in capture.processes().iter().enumerate() {
            writer.begin_process(process).unwrap();
            for mut record in capture.records(number).map(Result::unwrap) {
                for blob in record.attachments().iter().filter_map(|it| it.blob()) {
                    writer.add_blob(blob, &capture.read(blob).unwrap()).unwrap();
                }
                match &mut record {
                    Record::Call(recorded) if is_it(recorded) => {
                        change(recorded);
                        changed += 1;
                    }
                    _ => {}
                }
                writer.add_record(record).unwrap();
            }
        }
        assert!(changed > 0, "no call is picked");
        self.write("forged.cltape", writer.finish().unwrap());
    }
}
