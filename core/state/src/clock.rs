//! Sets of commands, as vector clocks.
//!
//! Each queue numbers its commands, and has a *main lane* for those that wait for all earlier ones:
//! every command of an in-order queue, and the markers and barriers of an out-of-order one. Any other
//! command lies on a *side lane*, along which each command waits for the one before it. A clock holds
//! the last command that it covers on each lane.
//!
//! A graph of events can have as many lanes as commands. So a clock holds only its newest lanes itself.
//! The rest are in *layers*, which it shares with the commands before and after it. Small layers are
//! merged into large ones, as in a log-structured merge tree.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use cltape_api::Id;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

pub(crate) const MAIN_LANE: u32 = 0;

/// A command's clock moves its lanes to a layer once it has more than this.
const MOST_OWN_LANES: usize = if cfg!(test) { 1 } else { 16 };

/// Each layer slows every search of its clocks. So a union shares one more only if that is large, has
/// been copied often, and there is room for it.
const MOST_COPIED_LANES: usize = if cfg!(test) { 2 } else { 256 };
const MOST_COPIES: usize = if cfg!(test) { 1 } else { 8 };
const MOST_LAYERS: usize = if cfg!(test) { 4 } else { 12 };

/// Names one command. Stamps sort by queue, then by lane, then by age.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Stamp {
    pub queue: Id,
    /// A side lane has the number of its first command.
    pub(crate) lane: u32,
    /// The command's position in its queue, from 1.
    pub(crate) number: u32,
}

impl Stamp {
    /// A bound that sorts before every command of a queue.
    pub fn start_of(queue: Id) -> Stamp {
        Stamp { queue, ..Stamp::default() }
    }

    /// A bound that sorts after every command of this one's lane.
    pub fn end_of_lane(self) -> Stamp {
        Stamp { number: u32::MAX, ..self }
    }

    /// Whether this stamp stands for `other` too.
    pub fn covers(self, other: Stamp) -> bool {
        self.queue == other.queue
            && self.number >= other.number
            && (self.is_on_main_lane() || self.lane == other.lane)
    }

    pub(crate) fn is_on_main_lane(self) -> bool {
        self.lane == MAIN_LANE
    }
}

/// The last command on each of some lanes, in the order of their stamps.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Lanes(pub(crate) SmallVec<[Stamp; 2]>);

impl FromIterator<Stamp> for Lanes {
    fn from_iter<I: IntoIterator<Item = Stamp>>(stamps: I) -> Lanes {
        let (mut stamps, mut lanes) = (SmallVec::<[Stamp; 8]>::from_iter(stamps), Lanes::default());
        // In this order, no stamp moves those that have been added.
        stamps.sort_unstable();
        stamps.into_iter().for_each(|stamp| lanes.add(stamp));
        lanes
    }
}

impl Lanes {
    #[inline]
    fn covers(&self, stamp: Stamp) -> bool {
        let on = |lane| self.find(stamp.queue, lane).is_ok_and(|at| self.0[at].covers(stamp));
        on(MAIN_LANE) || (!stamp.is_on_main_lane() && on(stamp.lane))
    }

    /// Removes the commands that these lanes cover from `commands`, and gives them.
    pub fn take_covered<T>(&self, commands: &mut BTreeMap<Stamp, T>) -> Vec<(Stamp, T)> {
        let mut taken = Vec::new();
        for &last in &self.0 {
            // The main lane is the first of its queue, and covers the side lanes that began earlier.
            let side_lanes = Stamp { lane: last.number, ..last };
            let mut from = Stamp { number: 0, ..last };
            let to = if last.is_on_main_lane() { side_lanes } else { last };
            while let Some((&next, _)) = commands.range(from..).next().filter(|it| *it.0 <= to) {
                let lane = commands
                    .extract_if(next..=Stamp { lane: next.lane, ..last }.max(next), {
                        |&stamp, _| last.covers(stamp)
                    });
                taken.extend(lane);
                from = next.end_of_lane();
            }
        }
        taken
    }

    #[inline]
    fn find(&self, queue: Id, lane: u32) -> Result<usize, usize> {
        self.0.binary_search_by_key(&(queue, lane), |known| (known.queue, known.lane))
    }

    #[inline]
    pub(crate) fn add(&mut self, stamp: Stamp) {
        let at = match self.find(stamp.queue, stamp.lane) {
            Ok(at) if self.0[at].number >= stamp.number => return,
            Ok(at) => {
                self.0[at] = stamp;
                at
            }
            Err(_) if self.covers(stamp) => return,
            Err(at) => {
                self.0.insert(at, stamp);
                at
            }
        };
        if self.0.get(at + 1).is_some_and(|&next| stamp.is_on_main_lane() && stamp.covers(next)) {
            self.0.retain(|known| *known == stamp || !stamp.covers(*known));
        }
    }
}

/// A set of commands that holds, with each command, all that the command waits for. It may leave
/// out those that are complete.
#[derive(Clone, Debug, Default)]
pub struct Clock {
    /// These include every command that no other in the set waits for.
    pub(crate) own: Lanes,
    /// The largest comes first. Few clocks have any, and those are spared the space of a list.
    shared: Option<Arc<Vec<Arc<Layer>>>>,
}

#[derive(Debug)]
pub(crate) struct Layer {
    /// A command that waits for all in this layer. It makes one layer at most, so it names the layer.
    pub(crate) follower: Stamp,
    pub(crate) lanes: Lanes,
    /// How many unions have needed it beside the layers of a larger clock.
    requests: AtomicUsize,
}

impl Layer {
    fn len(&self) -> usize {
        self.lanes.0.len()
    }

    /// Counts a request, and says whether copies have become too costly.
    fn request_sharing(&self) -> bool {
        self.len() > MOST_COPIED_LANES
            && self.requests.fetch_add(1, Ordering::Relaxed) >= MOST_COPIES
    }
}

impl From<Stamp> for Clock {
    fn from(stamp: Stamp) -> Clock {
        Clock { own: Lanes::from_iter([stamp]), shared: None }
    }
}

impl Clock {
    #[inline]
    pub fn covers(&self, stamp: Stamp) -> bool {
        self.own.covers(stamp) || self.layers().iter().rev().any(|layer| layer.lanes.covers(stamp))
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.own.0.is_empty() && self.shared.is_none()
    }

    #[inline]
    pub(crate) fn layers(&self) -> &[Arc<Layer>] {
        self.shared.as_deref().map_or(&[], Vec::as_slice)
    }

    fn change_layers(&mut self, change: impl FnOnce(&mut Vec<Arc<Layer>>)) {
        let layers = Arc::make_mut(self.shared.get_or_insert_default());
        change(layers);
        layers.sort_by_key(|layer| Reverse(layer.len()));
        self.shared.take_if(|layers| layers.is_empty());
    }

    /// This shares the layers of the largest clock, and some large layers of the others. Of the rest it
    /// copies only what is lacking, or two chains that wait for each other would copy all at each step.
    pub(crate) fn union<'a>(clocks: impl Iterator<Item = &'a Clock> + Clone) -> Clock {
        let size = |clock: &&Clock| clock.layers().iter().map(|it| it.len()).sum::<usize>();
        let Some(largest) = clocks.clone().max_by_key(size) else { return Clock::default() };
        let mut seen = FxHashSet::from_iter(largest.layers().iter().map(|layer| layer.follower));
        let is_new = |it: &&Arc<Layer>| seen.insert(it.follower) && !largest.covers(it.follower);
        let mut new = Vec::from_iter(clocks.clone().flat_map(Clock::layers).filter(is_new));
        new.sort_by_key(|layer| Reverse(layer.len()));

        let room = MOST_LAYERS.saturating_sub(largest.layers().len());
        let kept =
            Vec::from_iter(new.extract_if(.., |it| it.request_sharing()).take(room).cloned());
        let lacking = new.iter().flat_map(|it| &it.lanes.0).filter(|it| !largest.covers(**it));
        let own = lacking.chain(clocks.flat_map(|clock| &clock.own.0)).copied().collect();
        let mut union = Clock { own, shared: largest.shared.clone() };
        if !kept.is_empty() {
            union.change_layers(|layers| layers.extend(kept));
        }
        union
    }

    /// Adds the command that this is to be the clock of.
    pub(crate) fn add_follower(&mut self, follower: Stamp, is_complete: impl Fn(Stamp) -> bool) {
        if self.own.0.len() > MOST_OWN_LANES {
            let mut stamps = std::mem::take(&mut self.own.0);
            self.change_layers(|layers| {
                while let Some(next) = layers.pop_if(|it| it.len() <= 2 * stamps.len()) {
                    stamps.extend(next.lanes.0.iter().copied().filter(|&it| !is_complete(it)));
                }
                let lanes = stamps.into_iter().collect();
                layers.push(Arc::new(Layer { follower, lanes, requests: AtomicUsize::new(0) }));
            });
        }
        self.own.add(follower);
    }

    /// Leaves out what is complete, which comes before every later command in any case.
    pub(crate) fn forget(&mut self, is_complete: impl Fn(Stamp) -> bool) {
        self.own.0.retain(|stamp| !is_complete(*stamp));
        if self.layers().iter().any(|layer| is_complete(layer.follower)) {
            self.change_layers(|layers| layers.retain(|layer| !is_complete(layer.follower)));
        }
    }

    /// All its lanes, except the layers that are complete.
    pub(crate) fn lanes(&self, is_complete: impl Fn(Stamp) -> bool) -> Lanes {
        let Some(layers) = &self.shared else { return self.own.clone() };
        let layers = layers.iter().filter(|layer| !is_complete(layer.follower));
        layers.flat_map(|layer| &layer.lanes.0).chain(&self.own.0).copied().collect()
    }

    /// The last command that it covers on the main lane of a queue.
    pub(crate) fn on_main_lane(&self, queue: Id) -> Option<Stamp> {
        let all = self.layers().iter().map(|layer| &layer.lanes).chain([&self.own]);
        all.filter_map(|lanes| Some(lanes.0[lanes.find(queue, MAIN_LANE).ok()?])).max()
    }

    /// The clock of the command `own`, without that command's number. If two commands have the same
    /// form, then of the commands that had run before the first, both wait for the same.
    pub(crate) fn shared_form(&self, own: Stamp) -> Form {
        let others = self.own.0.iter().copied().filter(|&stamp| stamp != own);
        let begins_its_lane = own.lane == own.number;
        let lanes = Lanes(others.chain((!begins_its_lane).then(|| own.end_of_lane())).collect());
        (lanes, self.layers().iter().map(|layer| layer.follower).collect())
    }
}

/// See [`Clock::shared_form`].
pub(crate) type Form = (Lanes, Vec<Stamp>);
