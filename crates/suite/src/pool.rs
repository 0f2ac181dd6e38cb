//! Running many things at once, or one machine's share of them, until the user interrupts.

use std::num::NonZeroUsize;
use std::str::FromStr;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;

use anyhow::{Result, ensure};
use cltape_child::signals;
use indicatif::{ProgressBar, ProgressStyle};

/// One of several equal parts, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shard {
    index: usize,
    count: usize,
}

impl Default for Shard {
    fn default() -> Shard {
        Shard { index: 1, count: 1 }
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Shard, Self::Err> {
        let parts = text.split_once('/').and_then(|(i, n)| i.parse().ok().zip(n.parse().ok()));
        let parts = parts.filter(|(index, count)| (1..=*count).contains(index));
        let shard = parts.map(|(index, count)| Shard { index, count });
        shard.ok_or("write I/N, where I is from 1 to N, such as 2/4")
    }
}

impl Shard {
    pub fn of<T>(self, all: Vec<T>) -> Vec<T> {
        all.into_iter().skip(self.index - 1).step_by(self.count).collect()
    }
}

pub struct Pool {
    jobs: usize,
}

impl Pool {
    /// From now on, the signals that end a process only end the pool's work.
    pub fn new(jobs: Option<NonZeroUsize>) -> Pool {
        signals::defer();
        let jobs = jobs.or(thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
        Pool { jobs }
    }

    /// The results in order. It fails after an interruption.
    pub fn map<'a, T: Sync, R: Send>(
        &self,
        items: &'a [T],
        work: impl Fn(&'a T) -> R + Sync,
    ) -> Result<Vec<R>> {
        let style = ProgressStyle::with_template("{bar:30} {pos}/{len} runs, {eta} left");
        let progress = ProgressBar::new(items.len() as u64).with_style(style.expect("a template"));
        progress.tick();
        let next = AtomicUsize::new(0);
        let worker = || {
            let positions = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
            let positions =
                positions.take_while(|&at| at < items.len() && signals::interruption().is_none());
            positions
                .map(|at| (at, work(&items[at])))
                .inspect(|_| progress.inc(1))
                .collect::<Vec<_>>()
        };
        let mut results: Vec<_> = thread::scope(|scope| {
            let workers: Vec<_> =
                (0..self.jobs.min(items.len())).map(|_| scope.spawn(worker)).collect();
            workers.into_iter().flat_map(|worker| worker.join().expect("a worker failed")).collect()
        });
        progress.finish_and_clear();
        ensure!(signals::interruption().is_none(), "interrupted");
        results.sort_by_key(|result| result.0);
        Ok(results.into_iter().map(|result| result.1).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::Shard;

    #[test]
    fn shards_share_everything_out_once() {
        let part = |text: &str| text.parse::<Shard>().map(|shard| shard.of(vec![1, 2, 3, 4]));
        assert_eq!(
            ["1/3", "2/3", "3/3", "5/5"].map(|text| part(text).unwrap()),
            [&[1, 4][..], &[2], &[3], &[]]
        );
        assert!(["0/3", "4/3", "1/0", "1", "a/b"].iter().all(|text| part(text).is_err()));
    }
}
