//! The application's C callbacks, as closures.

use std::mem::transmute;

use cltape_api::{Callback, Notice, Notify};

use super::handles::pointer;

/// # Safety
/// `function` has the C signature of `notify`.
pub(super) unsafe fn bind(notify: Notify, function: usize, user_data: usize) -> Callback {
    type Object = extern "C" fn(usize, usize);
    type Event = extern "C" fn(usize, i32, usize);
    type ContextError = extern "C" fn(*const u8, *const u8, usize, usize);
    type SvmFree = extern "C" fn(usize, u32, *mut usize, usize);

    Callback::new(move |notice| {
        // SAFETY: each arm calls the function with the signature that the caller promised.
        crate::sanitizer::as_application(|| unsafe {
            match (notify, notice) {
                (Notify::Built | Notify::Destroyed, Notice::Object(id)) => {
                    transmute::<usize, Object>(function)(pointer(id) as usize, user_data);
                }
                (Notify::Event, Notice::Event { event, status }) => {
                    transmute::<usize, Event>(function)(pointer(event) as usize, status, user_data);
                }
                (Notify::ContextError, Notice::ContextError { message, private }) => {
                    let message = [message, &[0]].concat();
                    let data = if private.is_empty() { std::ptr::null() } else { private.as_ptr() };
                    let function = transmute::<usize, ContextError>(function);
                    function(message.as_ptr(), data, private.len(), user_data);
                }
                (Notify::SvmFree, Notice::SvmFree { queue, pointers }) => {
                    let mut pointers: Vec<_> = pointers.iter().map(|&at| at as usize).collect();
                    let (queue, count) = (pointer(queue) as usize, pointers.len() as u32);
                    transmute::<usize, SvmFree>(function)(
                        queue,
                        count,
                        pointers.as_mut_ptr(),
                        user_data,
                    );
                }
                _ => {}
            }
        })
    })
}
