//! The numbers of entry points and the order of their parameters are part of the format.

use cltape_api::Entry;

#[test]
fn the_table_has_only_grown() {
    let frozen: Vec<_> = include_str!("../../../tests/frozen/1/entries.txt").lines().collect();
    let line = |entry: &Entry| {
        let params: Vec<_> = entry.row().params.iter().map(|param| param.name).collect();
        format!("{}({})", entry.name(), params.join(", "))
    };
    let lines: Vec<_> = Entry::ALL.iter().map(line).collect();
    assert!(frozen.len() > 115);
    assert_eq!(lines[..frozen.len()], frozen);
}
