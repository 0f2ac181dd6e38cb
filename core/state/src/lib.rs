//! One model of OpenCL's state. The [`Tracker`] watches calls, and says what each command reads,
//! writes and waits for. The recorder, replay, fault rules, the report tools and snapshots all use
//! it. The emulated device decides instead of watching, so it shares only the types.
//!
//! Internal to cltape: this crate has no stable API.

mod clock;
mod effects;
mod hazards;
mod id_map;
mod image;
mod lifetimes;
mod memory;
mod notifier;
mod order;
mod rows;
mod schedule;
mod tracker;
mod transfer;

pub use clock::{Clock, Lanes, Stamp};
pub use cltape_source::Include;
pub use effects::{Access, Effects, Mode, Unknowable};
pub use hazards::Hazards;
pub use id_map::IdMap;
pub use image::Image;
pub use lifetimes::{Destroyed, Objects};
pub use memory::{Mapping, Memories, Memory, Sharing, Store};
pub use notifier::Notifier;
pub use order::{Order, Place};
pub use rows::Rows;
pub use schedule::{Runnable, Schedule};
pub use tracker::{
    Analyses, Argument, BuildInputs, Command, CommandBuffer, Context, Event, ExecInfo, Facts,
    Kernel, Label, MapAction, Object, Operand, Operands, Program, SetArgument, Settings, SharedUse,
    Signature, Slot, Source, State, Tracker, Unit, Via, is_accepted, listed_devices, made,
    queue_flags,
};
pub use transfer::{HostRows, Part, Transfer};
