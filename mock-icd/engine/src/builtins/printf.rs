//! OpenCL C's `printf`, which adds vectors to C99's.
//!
//! The C library cannot format for us, because its output depends on the application's locale.

use half::f16;

use crate::Item;

/// No device prints wider fields, and the limit bounds the memory that one call can take.
const WIDEST: usize = 4096;

/// One conversion specification, such as `%-8.3v4hlf`.
#[derive(Default)]
struct Specification<'a> {
    flags: &'a [u8],
    width: usize,
    precision: Option<usize>,
    lanes: Option<usize>,
    length: &'a [u8],
    conversion: u8,
}

/// Prints nothing and returns -1 if the format does not fit the arguments.
///
/// # Safety
///
/// `values` and `sizes` must each point to `count` elements.
#[allow(unsafe_code)]
pub(super) unsafe extern "C" fn printf(
    item: &mut Item,
    address: u64,
    values: *const [u8; 128],
    sizes: *const u32,
    count: u32,
) -> i32 {
    let arguments = (0..count as usize).map_while(|index| {
        // SAFETY: the caller promises `count` elements of each.
        let (value, size) = unsafe { (&*values.add(index), *sizes.add(index)) };
        value.get(..size as usize)
    });
    let (mut out, text) = (Vec::new(), item.string(address));
    let formatted = format(&mut out, &text, arguments, |address| item.string(address));
    formatted.map(|()| item.print(&out)).map_or(-1, |()| 0)
}

/// Appends the formatted text to `out`. `string` reads the string at an address.
/// Returns `None` if the format is malformed or does not fit the arguments.
fn format<'a>(
    out: &mut Vec<u8>,
    mut format: &[u8],
    mut arguments: impl Iterator<Item = &'a [u8]>,
    mut string: impl FnMut(u64) -> Vec<u8>,
) -> Option<()> {
    loop {
        out.extend_from_slice(take(&mut format, |byte| byte != b'%'));
        if format.split_off_first().is_none() {
            return Some(());
        }
        let specification = Specification::parse(&mut format)?;
        if specification.conversion == b'%' {
            out.push(b'%');
            continue;
        }
        let (bytes, lanes) = (arguments.next()?, specification.lanes.unwrap_or(1));
        // A vector of three may be padded to four.
        let room = if lanes == 3 && bytes.len() % 3 != 0 { 4 } else { lanes };
        let size = bytes.len().checked_div(room).filter(|size| (1..=8).contains(size))?;
        for (index, lane) in bytes.chunks(size).take(lanes).enumerate() {
            if index > 0 {
                out.push(b',');
            }
            specification.write(out, lane, &mut string)?;
        }
    }
}

fn take<'a>(text: &mut &'a [u8], wanted: impl Fn(u8) -> bool) -> &'a [u8] {
    let taken;
    (taken, *text) = text.split_at(text.iter().take_while(|&&byte| wanted(byte)).count());
    taken
}

fn number(text: &mut &[u8]) -> Option<usize> {
    take(text, |byte| byte.is_ascii_digit()).iter().try_fold(0, |number, digit| {
        Some(number * 10 + usize::from(digit - b'0')).filter(|&it| it <= WIDEST)
    })
}

impl<'a> Specification<'a> {
    fn parse(text: &mut &'a [u8]) -> Option<Self> {
        let flags = take(text, |byte| b"-+ #0".contains(&byte));
        let mut parsed = Specification { flags, width: number(text)?, ..Self::default() };
        for (mark, field) in [(b".", &mut parsed.precision), (b"v", &mut parsed.lanes)] {
            if let Some(rest) = text.strip_prefix(mark) {
                *text = rest;
                *field = Some(number(text)?);
            }
        }
        parsed.length = take(text, |byte| b"hlzt".contains(&byte));
        parsed.conversion = *text.split_off_first()?;
        Some(parsed)
    }

    fn has(&self, flag: u8) -> bool {
        self.flags.contains(&flag)
    }

    fn write(
        &self,
        out: &mut Vec<u8>,
        value: &[u8],
        string: impl FnOnce(u64) -> Vec<u8>,
    ) -> Option<()> {
        let bits = value.iter().rev().fold(0_u64, |bits, &byte| bits << 8 | u64::from(byte));
        match self.conversion.to_ascii_lowercase() {
            b'd' | b'i' | b'o' | b'u' | b'x' => self.integer(out, bits, value.len()),
            b'a' | b'e' | b'f' | b'g' => match value.len() {
                2 => self.float(out, f16::from_bits(bits as u16).to_f64_const()),
                4 => self.float(out, f32::from_bits(bits as u32).into()),
                _ => self.float(out, f64::from_bits(bits)),
            },
            b'c' => self.pad(out, "", &[bits as u8], false),
            b'p' => self.pad(out, "0x", format!("{bits:x}").as_bytes(), false),
            b's' => {
                let text = string(bits);
                let shown = self.precision.map_or(text.len(), |most| most.min(text.len()));
                self.pad(out, "", &text[..shown], false);
            }
            _ => return None,
        }
        Some(())
    }

    fn sign(&self, is_negative: bool) -> &'static str {
        let signs = [(is_negative, "-"), (self.has(b'+'), "+"), (self.has(b' '), " ")];
        signs.iter().find(|(applies, _)| *applies).map_or("", |(_, sign)| sign)
    }

    fn integer(&self, out: &mut Vec<u8>, bits: u64, size: usize) {
        let size = size.min(match self.length {
            b"hh" => 1,
            b"h" => 2,
            b"" | b"hl" if self.lanes.is_none() => 4,
            _ => 8,
        });
        let unused = 64 - 8 * size;
        let (signed, unsigned) = (((bits << unused) as i64) >> unused, bits << unused >> unused);
        let is_marked = self.has(b'#') && unsigned != 0;
        let (prefix, mut digits) = match self.conversion {
            b'd' | b'i' => (self.sign(signed < 0), signed.unsigned_abs().to_string()),
            b'o' => ("", format!("{}{unsigned:o}", if is_marked { "0" } else { "" })),
            b'u' => ("", unsigned.to_string()),
            _ => (if is_marked { "0x" } else { "" }, format!("{unsigned:x}")),
        };
        if (unsigned, self.precision) == (0, Some(0))
            && !(self.conversion == b'o' && self.has(b'#'))
        {
            digits.clear();
        }
        let digits = format!("{digits:0>0$}", self.precision.unwrap_or(0));
        self.pad(out, prefix, digits.as_bytes(), self.precision.is_none());
    }

    fn float(&self, out: &mut Vec<u8>, value: f64) {
        // The sign of a NaN differs between processors, so it is not shown.
        let (sign, size) = (self.sign(value.is_sign_negative() && !value.is_nan()), value.abs());
        if !value.is_finite() {
            return self.pad(out, sign, if value.is_nan() { b"nan" } else { b"inf" }, false);
        }
        let precision = self.precision.unwrap_or(6);
        let conversion = self.conversion.to_ascii_lowercase();
        let fixed = |decimals: usize| (format!("{size:.decimals$}"), String::new());
        let scientific = |(digits, exponent): (String, i32)| (digits, format!("e{exponent:+03}"));
        let (mut digits, exponent) = match conversion {
            b'a' => hexadecimal(size, self.precision),
            b'e' => scientific(decimal(size, precision)),
            b'f' => fixed(precision),
            _ => {
                let decimals = precision.max(1) - 1;
                let (digits, exponent) = decimal(size, decimals);
                match usize::try_from(decimals as i32 - exponent) {
                    Ok(decimals) if exponent >= -4 => fixed(decimals),
                    _ => scientific((digits, exponent)),
                }
            }
        };
        match (digits.contains('.'), self.has(b'#')) {
            (false, true) => digits.push('.'),
            (true, false) if conversion == b'g' => {
                digits.truncate(digits.trim_end_matches('0').trim_end_matches('.').len());
            }
            _ => {}
        }
        let prefix = [sign, if conversion == b'a' { "0x" } else { "" }].concat();
        self.pad(out, &prefix, (digits + &exponent).as_bytes(), true);
    }

    fn pad(&self, out: &mut Vec<u8>, prefix: &str, text: &[u8], may_use_zeros: bool) {
        let missing = self.width.saturating_sub(prefix.len() + text.len());
        let (prefix, start) = (prefix.as_bytes(), out.len());
        out.extend(if self.has(b'-') {
            [prefix, text, &vec![b' '; missing]].concat()
        } else if may_use_zeros && self.has(b'0') {
            [prefix, &vec![b'0'; missing], text].concat()
        } else {
            [&vec![b' '; missing], prefix, text].concat()
        });
        if self.conversion.is_ascii_uppercase() {
            out[start..].make_ascii_uppercase();
        }
    }
}

/// The digits and the exponent of `%e`.
fn decimal(size: f64, decimals: usize) -> (String, i32) {
    let text = format!("{size:.decimals$e}");
    let (digits, exponent) = text.split_once('e').expect("the format has an exponent");
    (digits.into(), exponent.parse().expect("the exponent is a number"))
}

/// The digits and the exponent of `%a`.
fn hexadecimal(size: f64, precision: Option<usize>) -> (String, String) {
    let (biased, fraction) = (size.to_bits() >> 52, size.to_bits() & ((1 << 52) - 1));
    let exponent = if size == 0.0 { 0 } else { biased.max(1) as i32 - 1023 };
    let mut significand = fraction | u64::from(biased != 0) << 52;
    if let Some(kept @ ..13) = precision {
        let unit = 1 << (52 - 4 * kept);
        significand += unit / 2 - 1 + (significand / unit) % 2;
    }
    let all = format!("{significand:014x}");
    let (first, rest) = all.split_at(1);
    let kept = precision.unwrap_or(rest.trim_end_matches('0').len());
    let point = if kept > 0 { "." } else { "" };
    (format!("{first}{point}{rest:0<kept$.kept$}"), format!("p{exponent:+}"))
}

#[cfg(test)]
mod tests {
    fn printf(format: &str, argument: &[u8]) -> Option<String> {
        let mut out = Vec::new();
        super::format(&mut out, format.as_bytes(), [argument].into_iter(), |_| "text".into())?;
        String::from_utf8(out).ok()
    }

    #[test]
    fn integers_are_printed_as_in_c() {
        for (format, value, expected) in [
            ("%5d%%", -10, "  -10%"),
            ("%-+5i|", 10, "+10  |"),
            ("%05d", -10, "-0010"),
            ("%06.3d", 7, "   007"),
            ("%.0d", 0, ""),
            ("%hhd", 255, "-1"),
            ("%u", -1, "4294967295"),
            ("%#06X", 255, "0X00FF"),
            ("%#o", 8, "010"),
            ("%3c", 65, "  A"),
            ("%-4.2s|", 1, "te  |"),
        ] {
            assert_eq!(printf(format, &i32::to_le_bytes(value)).unwrap(), expected, "{format}");
        }
    }

    #[test]
    fn floats_are_printed_as_in_c() {
        for (format, value, expected) in [
            ("%f", 10.3456, "10.345600"),
            ("%#.0f", 2.5, "2."),
            ("%+010.2f", 1.125, "+000001.12"),
            ("%E", 12345.678, "1.234568E+04"),
            ("%g", 100000.0, "100000"),
            ("%g", 999999.5, "1e+06"),
            ("%g", 0.0001, "0.0001"),
            ("%g", 0.00001234, "1.234e-05"),
            ("%#.3g", 1.0, "1.00"),
            ("%a", 0.75, "0x1.8p-1"),
            ("%.2A", 0.1, "0X1.9AP-4"),
            ("%a", -0.0, "-0x0p+0"),
            ("%05F", f64::NEG_INFINITY, " -INF"),
            ("%f", -f64::NAN, "nan"),
        ] {
            assert_eq!(printf(format, &f64::to_le_bytes(value)).unwrap(), expected, "{format}");
        }
    }

    #[test]
    fn vectors_are_separated_by_commas() {
        assert_eq!(printf("%#v3hhx", &[1, 0xFA, 3, 0]).unwrap(), "0x1,0xfa,0x3");
        assert_eq!(printf("%4.1v2hf", &[0, 0x3C, 0, 0xC0]).unwrap(), " 1.0,-2.0");
    }

    #[test]
    fn a_format_that_does_not_fit_is_refused() {
        for format in ["%d %d", "%v8d", "%n", "%", "%99999999999999999999d"] {
            assert_eq!(printf(format, &[0; 4]), None, "{format}");
        }
    }
}
