//! Which rules fired in a run, and which never did.

use cltape_format::session::Report;
use cltape_format::text::printable;

use crate::Rule;

/// A process reports this many firings of one rule.
pub(crate) const MOST_REPORTED: u64 = 1000;

/// A line for the user.
pub enum Account {
    Fired(String),
    /// A rule of the user's has tested nothing. This is the text of a warning.
    Idle(String),
    /// The application has not met one of the device's own faults.
    Spared(String),
}

/// One line for each rule. The layer had the device's rules first.
pub fn account(device: &[Rule], user: &[Rule], reports: &[Report]) -> Vec<Account> {
    let line = |(position, rule): (usize, &Rule)| {
        let of_rule = reports.iter().filter_map(|report| match report {
            Report::Fired(firing) if firing.rule == position => Some(firing),
            _ => None,
        });
        let firings: Vec<_> = of_rule.collect();
        let is_own = position >= device.len();
        let what = format!("the {}fault {}", if is_own { "" } else { "device's " }, rule.title());
        let is_cut = firings.iter().any(|firing| firing.times == MOST_REPORTED);
        match firings.as_slice() {
            [] if is_own => Account::Idle(format!("{what} never fired")),
            [] => Account::Spared(format!("cltape: {what} never fired")),
            [only] => {
                Account::Fired(format!("cltape: {what} fired once, in {}", printable(&only.at)))
            }
            [first, ..] => Account::Fired(format!(
                "cltape: {what} fired {}{} times, first in {}",
                if is_cut { "at least " } else { "" },
                firings.len(),
                printable(&first.at)
            )),
        }
    };
    device.iter().chain(user).enumerate().map(line).collect()
}
