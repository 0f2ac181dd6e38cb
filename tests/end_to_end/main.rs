//! Tests of the real `cltape` command, on real drivers and real applications.

mod check;
mod faults;
mod harness;
mod manual;
mod mock;
mod profiles;
mod record;
mod replay;
mod reports;
mod suite;
mod trust;
