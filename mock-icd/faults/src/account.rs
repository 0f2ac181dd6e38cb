//! Which rules fired in a run, and which never did.

use cltape_format::session::Report;
use cltape_format::text::printable;

use crate::Rule;

/// A process reports this many firings of one rule.
pub(crate) const MOST_REPORTED: u64 = 1000;

/// A line for the user.
pub enum Account {
    /// `first` is the call in which it first fired.
    Fired { line: String, first: String },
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
        let first = match firings.first() {
            Some(firing) => printable(&firing.at),
            None if is_own => return Account::Idle(format!("{what} never fired")),
            None => return Account::Spared(format!("cltape: {what} never fired")),
        };
        let often = match firings.len() {
            1 => "once,".into(),
            times => format!("{}{times} times, first", if is_cut { "at least " } else { "" }),
        };
        Account::Fired { line: format!("cltape: {what} fired {often} in {first}"), first }
    };
    device.iter().chain(user).enumerate().map(line).collect()
}
