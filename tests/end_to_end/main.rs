//! Tests of the real `cltape` command, on real drivers and real applications.

mod faults;
mod mock;
mod profiles;
mod reports;
mod suite;
