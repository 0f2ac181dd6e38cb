//! Where an entry point has the parameters that every layer looks for in every call.

use crate::{Class, Kind, Param};

/// The position of the first parameter of each sort.
#[derive(Debug)]
pub(crate) struct Positions {
    pub(crate) subject: Option<u8>,
    pub(crate) kernel: Option<u8>,
    pub(crate) blocking: Option<u8>,
    pub(crate) wait_list: Option<u8>,
    pub(crate) event: Option<u8>,
    pub(crate) query: Option<u8>,
    pub(crate) callback: Option<u8>,
    pub(crate) host_memory: Option<u8>,
    pub(crate) memory_object: Option<u8>,
    pub(crate) svm: Option<u8>,
}

impl Positions {
    pub(crate) const fn of(params: &[Param]) -> Positions {
        macro_rules! first {
            ($kinds:pat) => {{
                let mut at = 0;
                while at < params.len() && !matches!(params[at].kind, $kinds) {
                    at += 1;
                }
                if at < params.len() { Some(at as u8) } else { None }
            }};
        }
        Positions {
            subject: first!(Kind::Handle(_) | Kind::Handles(..)),
            kernel: first!(Kind::Handle(Class::Kernel)),
            blocking: first!(Kind::Blocking),
            wait_list: first!(Kind::WaitList(_)),
            event: first!(Kind::OutEvent),
            query: first!(Kind::Query),
            callback: first!(Kind::Callback(..)),
            host_memory: first!(Kind::HostPtr | Kind::SvmPtr | Kind::Addresses(_) | Kind::Blocking),
            memory_object: first!(Kind::Handle(Class::Mem) | Kind::Handles(Class::Mem, _)),
            svm: first!(Kind::SvmPtr | Kind::Addresses(_)),
        }
    }
}
