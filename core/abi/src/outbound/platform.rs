//! One platform of a vendor's library: its functions and its root devices.

use std::ffi::CString;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use cltape_api::{Entry, Extension, cl};
use parking_lot::Mutex;

use super::library::{Library, list};
use crate::dispatch::{SLOTS, slot};
use crate::raw::{self, WORD};

/// The first slot of an ICD 2.0 driver's dispatch table holds this tag, and not a function.
const ICD2_TAG: u64 = if WORD == 8 { 0x4F50_454E_434C_3331 } else { 0x434C_3331 };

extern "C" fn refuse() -> i32 {
    cl::CL_INVALID_OPERATION
}

pub(super) struct Platform {
    pub(super) pointer: u64,
    pub(super) library: Arc<Library>,
    /// By entry point, and 0 until first used: an old driver's table ends before the newer slots.
    functions: Vec<AtomicUsize>,
    pub(super) devices: boxcar::Vec<u64>,
    /// Held while devices are added, so that none is added twice.
    adding: Mutex<()>,
}

impl Platform {
    /// `None` for a platform that `cl_khr_icd` tells a loader to ignore.
    pub(super) fn new(pointer: u64, library: Arc<Library>) -> Option<Platform> {
        let functions = Entry::ALL.iter().map(|_| AtomicUsize::new(0)).collect();
        let platform = Platform {
            pointer,
            library,
            functions,
            devices: boxcar::Vec::new(),
            adding: Mutex::new(()),
        };
        // SAFETY: an ICD's handle starts with the address of its dispatch table.
        let has_table = || unsafe { raw::int(pointer, WORD) } != 0;
        let is_usable = !platform.library.is_icd || (has_table() && platform.start_dispatch());
        is_usable.then_some(platform)
    }

    /// Does a loader's part for a platform of `cl_khr_icd` 2.0. False if the driver has not done its own.
    fn start_dispatch(&self) -> bool {
        if self.read_slot(0) != ICD2_TAG {
            return true;
        }
        let [lookup, set_data] =
            ["clIcdGetFunctionAddressForPlatformKHR", "clIcdSetPlatformDispatchDataKHR"]
                .map(|name| self.library.fetch_or_symbol(name));
        let second_tag = slot(Entry::clUnloadCompiler).map(|slot| self.read_slot(slot));
        if lookup == 0 || set_data == 0 || second_tag != Some(ICD2_TAG) {
            return false;
        }
        // The driver copies this into its objects. A library that passes one of them to a loader, as
        // the driver's own parts may, has that loader call through it.
        let table = Box::leak(Box::new([refuse as *const () as usize; SLOTS]));
        for &entry in Entry::ALL {
            if let Some((slot, function)) =
                slot(entry).and_then(|slot| Some((slot, self.function(entry)?)))
            {
                table[slot] = function;
            }
        }
        // SAFETY: a handle of this version has the dispatch data as its second word, and the function
        // takes a platform and that data. A loader in this process may have set it already.
        unsafe {
            if raw::int(self.pointer + WORD as u64, WORD) == 0 {
                type SetData = extern "C" fn(usize, *const usize) -> i32;
                std::mem::transmute::<usize, SetData>(set_data)(
                    self.pointer as usize,
                    table.as_ptr(),
                );
            }
        }
        true
    }

    /// The driver's function for an entry point, if it has one.
    pub(super) fn function(&self, entry: Entry) -> Option<usize> {
        let mut function = self.functions[entry as usize].load(Relaxed);
        if function == 0 {
            function = self.find(entry);
            self.set_function(entry, function);
        }
        (function != 0).then_some(function)
    }

    pub(super) fn set_function(&self, entry: Entry, function: usize) {
        self.functions[entry as usize].store(function, Relaxed);
    }

    /// Whether a loader would take this entry point from the driver's own dispatch table.
    pub(super) fn has_slot(&self, entry: Entry) -> bool {
        self.library.is_icd && slot(entry).is_some() && self.read_slot(0) != ICD2_TAG
    }

    fn read_slot(&self, slot: usize) -> u64 {
        assert!(self.library.is_icd);
        // SAFETY: an ICD's handle points to its dispatch table. A loader would read the same slot.
        unsafe { raw::int(raw::int(self.pointer, WORD) + (slot * WORD) as u64, WORD) }
    }

    #[cold]
    fn find(&self, entry: Entry) -> usize {
        let name = entry.row().symbol();
        let Some(slot) = slot(entry) else { return self.library.fetch_or_symbol(name) };
        if !self.library.is_icd {
            return self.library.symbol(name);
        }
        if self.has_slot(entry) {
            return self.read_slot(slot) as usize;
        }
        let lookup = self.library.fetch_or_symbol("clIcdGetFunctionAddressForPlatformKHR");
        let name = CString::new(name).expect("row names hold no NUL");
        let (like, words) =
            (Entry::clGetExtensionFunctionAddressForPlatform, [self.pointer, name.as_ptr() as u64]);
        // SAFETY: the lookup function has the signature of `like`.
        if lookup == 0 { 0 } else { unsafe { self.library.invoke(like, lookup, &words) as usize } }
    }

    /// Makes a call of cltape's own, which no capture shows.
    ///
    /// # Safety
    /// `words` are valid arguments for `entry`.
    pub(super) unsafe fn ask(&self, entry: Entry, words: &[u64]) -> u64 {
        // SAFETY: the function implements `entry`, and the caller vouches for the words.
        let call = |function| unsafe { self.library.invoke(entry, function, words) };
        self.function(entry).map_or(cl::CL_INVALID_OPERATION as u64, call)
    }

    pub(super) fn list_devices(&self, of_type: u64) -> Vec<u64> {
        // SAFETY: `list` passes valid arrays.
        list(|[entries, devices, count]| unsafe {
            self.ask(Entry::clGetDeviceIDs, &[self.pointer, of_type, entries, devices, count])
        })
    }

    /// The position of a root device. It follows the platform's full list, so it does not depend on
    /// which devices a process asks for first.
    pub(super) fn device_index(&self, device: u64) -> u8 {
        let position =
            || self.devices.iter().find(|&(_, &known)| known == device).map(|found| found.0);
        let index = position().unwrap_or_else(|| {
            // The driver is asked before the lock is taken, so two threads may both ask.
            let is_first = self.devices.is_empty();
            let all = if is_first { self.list_devices(cl::CL_DEVICE_TYPE_ALL) } else { Vec::new() };
            let _adding = self.adding.lock();
            if self.devices.is_empty() {
                for device in all {
                    self.devices.push(device);
                }
            }
            position().unwrap_or_else(|| self.devices.push(device))
        });
        u8::try_from(index).expect("a platform has at most 256 devices")
    }

    /// A query's whole answer, or nothing.
    pub(super) fn info(&self, entry: Entry, object: u64, name: u32) -> Vec<u8> {
        let mut size = 0usize;
        // SAFETY: both calls follow the size-then-value protocol, with valid pointers.
        unsafe {
            self.ask(entry, &[object, name.into(), 0, 0, (&raw mut size) as u64]);
            let mut value = vec![0u8; size];
            self.ask(entry, &[object, name.into(), size as u64, value.as_mut_ptr() as u64, 0]);
            value
        }
    }

    /// Whether a device of this platform has an extension in a revision before this one.
    pub(super) fn has_older(&self, wanted: Extension, revision: u32) -> bool {
        self.list_devices(cl::CL_DEVICE_TYPE_ALL).into_iter().any(|device| {
            let name = cl::CL_DEVICE_EXTENSIONS_WITH_VERSION;
            let extensions = self.info(Entry::clGetDeviceInfo, device, name);
            extensions.chunks_exact(size_of::<cl::cl_name_version>()).any(|extension| {
                let (version, name) = extension.split_first_chunk().expect("a version comes first");
                name.split(|&byte| byte == 0).next() == Some(wanted.name().as_bytes())
                    && u32::from_ne_bytes(*version) < revision
            })
        })
    }
}
