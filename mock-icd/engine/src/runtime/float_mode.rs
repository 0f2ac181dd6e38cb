//! The processor's modes for rounding and for denormals.
//!
//! They are set for every launch, so that the application's own modes change no result. The little
//! Rust that runs under them is built-in functions, for which flushing is the device's behaviour.

use cltape_api::cl;

pub(super) use self::processor::take_underflow;
use self::processor::{DEFAULT, FLUSH, TO_ZERO, read, write};

/// Restores the application's modes when it is dropped.
pub(super) struct FloatMode(u64);

impl FloatMode {
    /// `config` is a `cl_device_fp_config`.
    pub(super) fn enter(config: u64, keeps_denormals: bool) -> FloatMode {
        let before = FloatMode(read());
        let flush = if config & cl::CL_FP_DENORM == 0 && !keeps_denormals { FLUSH } else { 0 };
        write(DEFAULT | flush | if config & cl::CL_FP_ROUND_TO_NEAREST == 0 { TO_ZERO } else { 0 });
        take_underflow();
        before
    }
}

impl Drop for FloatMode {
    fn drop(&mut self) {
        write(self.0);
    }
}

pub(super) fn round_to_zero(is_on: bool) {
    write(read() & !TO_ZERO | if is_on { TO_ZERO } else { 0 });
}

pub(super) fn is_flushing() -> bool {
    read() & FLUSH != 0
}

#[cfg(target_arch = "x86_64")]
mod processor {
    use std::arch::asm;

    /// Every exception is masked.
    pub(super) const DEFAULT: u64 = 0x1f80;
    pub(super) const FLUSH: u64 = 0x8040;
    pub(super) const TO_ZERO: u64 = 0x6000;
    const UNDERFLOW: u64 = 0x10;

    pub(super) fn read() -> u64 {
        let mut mode = 0u32;
        // SAFETY: this writes only `mode`.
        unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut mode, options(nostack)) };
        mode.into()
    }

    pub(super) fn write(mode: u64) {
        // SAFETY: the callers set no reserved bit.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &(mode as u32), options(nostack)) };
    }

    /// Whether a result has been too small since the last call.
    pub(in crate::runtime) fn take_underflow() -> bool {
        let mode = read();
        if mode & UNDERFLOW != 0 {
            write(mode & !UNDERFLOW);
        }
        mode & UNDERFLOW != 0
    }
}

#[cfg(target_arch = "aarch64")]
mod processor {
    use std::arch::asm;

    pub(super) const DEFAULT: u64 = 0;
    pub(super) const FLUSH: u64 = 1 << 24;
    pub(super) const TO_ZERO: u64 = 3 << 22;
    const UNDERFLOW: u64 = 1 << 3;

    pub(super) fn read() -> u64 {
        let mode;
        // SAFETY: this only reads a register.
        unsafe { asm!("mrs {}, fpcr", out(reg) mode, options(nostack)) };
        mode
    }

    pub(super) fn write(mode: u64) {
        // SAFETY: the callers set no reserved bit.
        unsafe { asm!("msr fpcr, {}", in(reg) mode, options(nostack)) };
    }

    /// Whether a result has been too small since the last call.
    pub(in crate::runtime) fn take_underflow() -> bool {
        let status: u64;
        // SAFETY: this only clears the record of past exceptions.
        unsafe { asm!("mrs {}, fpsr", "msr fpsr, xzr", out(reg) status, options(nostack)) };
        status & UNDERFLOW != 0
    }
}

/// No program builds on other processors, so nothing calls these.
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod processor {
    pub(super) const DEFAULT: u64 = 0;
    pub(super) const FLUSH: u64 = 1;
    pub(super) const TO_ZERO: u64 = 2;

    pub(super) fn read() -> u64 {
        DEFAULT
    }

    pub(super) fn write(_: u64) {}

    pub(in crate::runtime) fn take_underflow() -> bool {
        false
    }
}
