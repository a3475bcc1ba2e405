//! C's `printf` formats, as the GNU C library writes them.

/// The arguments of one call, and the memory that they point to.
pub(super) trait Arguments {
    type Error;

    /// The next one, which has 4 or 8 bytes.
    fn next(&mut self, size: u32) -> Result<u64, Self::Error>;

    /// The bytes at an address up to a NUL, or the first `most` of them.
    fn string(&self, address: u64, most: usize) -> Result<Vec<u8>, Self::Error>;

    /// The error for a format that can't be followed.
    fn refusal(&self, why: String) -> Self::Error;
}

/// The greatest width, and the greatest precision of a number, so that one conversion can't take all memory.
const WIDEST: usize = 1 << 15;

#[derive(Default)]
struct Specification<'a> {
    flags: &'a [u8],
    left: bool,
    width: usize,
    precision: Option<usize>,
    length: &'a [u8],
}

/// Appends the text, and gives the number of arguments that it used. It gives up once it has added more than `room`
/// bytes.
pub(super) fn format<A: Arguments>(
    mut format: &[u8],
    arguments: &mut A,
    out: &mut Vec<u8>,
    room: usize,
) -> Result<u32, A::Error> {
    let (mut used, start) = (0, out.len());
    while let Some(at) = format.iter().position(|&byte| byte == b'%') {
        if out.len() - start > room {
            return Ok(used);
        }
        out.extend_from_slice(&format[..at]);
        let (whole, mut rest) = (&format[at..], &format[at + 1..]);
        let mut next = |size| {
            used += 1;
            arguments.next(size)
        };
        let specification = Specification::parse(&mut rest, &mut next)?;
        let letter = rest.split_off_first().copied();
        let text = &whole[..whole.len() - rest.len()];
        match letter {
            Some(b'%') => out.push(b'%'),
            _ if specification.is_too_wide(letter) => {
                let text = String::from_utf8_lossy(text);
                let why =
                    format!("`printf`'s `{text}` has a width or a precision over the limit of {WIDEST}");
                return Err(arguments.refusal(why));
            }
            Some(b'c') => specification.pad(out, b"", &[next(4)? as u8]),
            Some(b's') => {
                let address = next(8)?;
                let most = specification.precision.unwrap_or(usize::MAX).min(room + 1);
                let text = if address == 0 { b"(null)".to_vec() } else { arguments.string(address, most)? };
                specification.pad(out, b"", &text);
            }
            Some(b'p') => match next(8)? {
                0 => specification.pad(out, b"", b"(nil)"),
                address => specification.pad_number(out, b"0x", format!("{address:x}").as_bytes()),
            },
            Some(letter @ (b'd' | b'i' | b'u' | b'o' | b'x' | b'X')) => {
                specification.integer(out, letter, next(specification.integer_bits().max(32) / 8)?)
            }
            Some(letter) if b"fega".contains(&letter.to_ascii_lowercase()) => {
                specification.float(out, letter, f64::from_bits(next(8)?))
            }
            _ => out.extend_from_slice(text),
        }
        format = rest;
    }
    out.extend_from_slice(format);
    Ok(used)
}

fn take_all<'a>(text: &mut &'a [u8], of: &[u8]) -> &'a [u8] {
    text.split_off(..text.iter().take_while(|byte| of.contains(byte)).count()).unwrap_or_default()
}

impl<'a> Specification<'a> {
    fn parse<E>(text: &mut &'a [u8], next: &mut impl FnMut(u32) -> Result<u64, E>) -> Result<Self, E> {
        let append = |all: i32, digit: &u8| all.saturating_mul(10).saturating_add((digit - b'0').into());
        let mut number = |text: &mut &[u8]| match take_all(text, b"*") {
            [] => Ok(take_all(text, b"0123456789").iter().fold(0, append)),
            _ => next(4).map(|bits| bits as i32),
        };
        let (flags, width) = (take_all(text, b"-+ #0"), number(text)?);
        let precision =
            if take_all(text, b".").is_empty() { None } else { usize::try_from(number(text)?).ok() };
        let left = width < 0 || flags.contains(&b'-');
        Ok(Self {
            flags,
            left,
            width: width.unsigned_abs() as usize,
            precision,
            length: take_all(text, b"hlLzjtq"),
        })
    }

    fn has(&self, flag: u8) -> bool {
        self.flags.contains(&flag)
    }

    /// A string's precision only shortens it.
    fn is_too_wide(&self, letter: Option<u8>) -> bool {
        self.width > WIDEST || letter != Some(b's') && self.precision.is_some_and(|digits| digits > WIDEST)
    }

    fn integer_bits(&self) -> u32 {
        match self.length {
            b"hh" => 8,
            b"h" => 16,
            length if length.iter().any(|letter| b"lzjtq".contains(letter)) => 64,
            _ => 32,
        }
    }

    fn sign(&self, negative: bool) -> &'static str {
        match () {
            () if negative => "-",
            () if self.has(b'+') => "+",
            () if self.has(b' ') => " ",
            () => "",
        }
    }

    fn pad(&self, out: &mut Vec<u8>, prefix: &[u8], body: &[u8]) {
        let spaces = &vec![b' '; self.width.saturating_sub(prefix.len() + body.len())];
        out.extend(if self.left { [prefix, body, spaces] } else { [spaces, prefix, body] }.concat());
    }

    /// As [`pad`](Self::pad), but with zeros if the flags ask for them.
    fn pad_number(&self, out: &mut Vec<u8>, prefix: &[u8], digits: &[u8]) {
        if self.left || !self.has(b'0') {
            return self.pad(out, prefix, digits);
        }
        let zeros = &vec![b'0'; self.width.saturating_sub(prefix.len() + digits.len())];
        out.extend([prefix, zeros, digits].concat());
    }

    fn integer(&self, out: &mut Vec<u8>, letter: u8, bits: u64) {
        let spare = 64 - self.integer_bits();
        let (signed, unsigned) = ((bits << spare) as i64 >> spare, bits << spare >> spare);
        let alternate = |prefix| if self.has(b'#') && unsigned != 0 { prefix } else { "" };
        let (prefix, digits) = match letter {
            b'd' | b'i' => (self.sign(signed < 0), signed.unsigned_abs().to_string()),
            b'o' => ("", format!("{unsigned:o}")),
            b'x' => (alternate("0x"), format!("{unsigned:x}")),
            b'X' => (alternate("0X"), format!("{unsigned:X}")),
            _ => ("", unsigned.to_string()),
        };
        let digits = digits.trim_start_matches('0');
        let with_octal_zero = if letter == b'o' && self.has(b'#') { digits.len() + 1 } else { 0 };
        let least = self.precision.unwrap_or(1).max(with_octal_zero);
        let pad = if self.precision.is_none() { Self::pad_number } else { Self::pad };
        pad(self, out, prefix.as_bytes(), format!("{digits:0>least$}").as_bytes());
    }

    fn float(&self, out: &mut Vec<u8>, letter: u8, value: f64) {
        let (mut prefix, size, precision) =
            (self.sign(value.is_sign_negative()).to_owned(), value.abs(), self.precision.unwrap_or(6));
        let (mut digits, exponent) = match letter.to_ascii_lowercase() {
            _ if value.is_nan() => ("nan".into(), String::new()),
            _ if value.is_infinite() => ("inf".into(), String::new()),
            b'f' => (format!("{size:.precision$}"), String::new()),
            b'e' => with_exponent(scientific(size, precision)),
            b'g' => self.shortest(size, precision.max(1)),
            _ => {
                prefix += "0x";
                hexadecimal(size, self.precision)
            }
        };
        if self.has(b'#') && value.is_finite() && !digits.contains('.') {
            digits.push('.');
        }
        let case = |text: String| if letter.is_ascii_uppercase() { text.to_ascii_uppercase() } else { text };
        let pad = if value.is_finite() { Self::pad_number } else { Self::pad };
        pad(self, out, case(prefix).as_bytes(), case(digits + &exponent).as_bytes());
    }

    /// `%g`
    fn shortest(&self, size: f64, significant: usize) -> (String, String) {
        let (mut digits, exponent) = match scientific(size, significant - 1) {
            (_, power) if (-4..significant as i32).contains(&power) => {
                (format!("{size:.*}", (significant as i32 - 1 - power) as usize), String::new())
            }
            large_or_small => with_exponent(large_or_small),
        };
        if !self.has(b'#') && digits.contains('.') {
            digits.truncate(digits.trim_end_matches('0').trim_end_matches('.').len());
        }
        (digits, exponent)
    }
}

/// The digits, and the power of ten.
fn scientific(size: f64, precision: usize) -> (String, i32) {
    let text = format!("{size:.precision$e}");
    let (digits, power) = text.split_once('e').unwrap_or((&text, "0"));
    (digits.to_owned(), power.parse().unwrap_or(0))
}

fn with_exponent((digits, power): (String, i32)) -> (String, String) {
    (digits, format!("e{power:+03}"))
}

/// `%a`
fn hexadecimal(size: f64, precision: Option<usize>) -> (String, String) {
    const DIGITS: usize = 13;
    let (biased, fraction) = ((size.to_bits() >> 52) as i32, size.to_bits() & ((1 << 52) - 1));
    let power = if size == 0.0 { 0 } else { biased.max(1) - 1023 };
    let kept = precision.unwrap_or(DIGITS - (fraction.trailing_zeros() as usize / 4).min(DIGITS));
    let (significand, dropped) = (u64::from(biased != 0) << 52 | fraction, 4 * DIGITS.saturating_sub(kept));
    let to_nearest_even =
        if dropped == 0 { 0 } else { (1 << (dropped - 1)) - 1 + (significand >> dropped & 1) };
    let mut digits =
        format!("{:0length$x}", (significand + to_nearest_even) >> dropped, length = kept.min(DIGITS) + 1);
    if kept != 0 {
        digits.insert(1, '.');
    }
    (digits + &"0".repeat(kept.saturating_sub(DIGITS)), format!("p{power:+}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Arguments for std::slice::Iter<'_, u64> {
        type Error = String;

        fn next(&mut self, size: u32) -> Result<u64, String> {
            Iterator::next(self).map(|bits| bits & u64::MAX >> (64 - 8 * size)).ok_or("too few".into())
        }

        fn string(&self, _: u64, most: usize) -> Result<Vec<u8>, String> {
            Ok(b"string".iter().copied().take(most).collect())
        }

        fn refusal(&self, why: String) -> String {
            why
        }
    }

    fn printed(text: &str, arguments: &[u64]) -> String {
        let mut out = Vec::new();
        assert_eq!(
            format(text.as_bytes(), &mut arguments.iter(), &mut out, 1 << 20),
            Ok(arguments.len() as u32)
        );
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn integers() {
        let minus_five = -5i64 as u64;
        assert_eq!(printed("%d|%5d|%-5d|%05d|%+.3d", &[minus_five; 5]), "-5|   -5|-5   |-0005|-005");
        assert_eq!(printed("%u|%hu|%hhx|%llX", &[minus_five; 4]), "4294967291|65531|fb|FFFFFFFFFFFFFFFB");
        assert_eq!(printed("%.0d|%#o|%#.0o|%#x|%#o", &[0, 0, 0, 0, 8]), "|0|0|0|010");
        assert_eq!(printed("%*d|%.*d", &[minus_five, 7, 3, 7]), "7    |007");
    }

    #[test]
    fn floats() {
        let of = |text: &str, value: f64| printed(text, &vec![value.to_bits(); text.matches('%').count()]);
        assert_eq!(of("%f|%.0f|%#.0f|%e|%g|%a", 2.5), "2.500000|2|2.|2.500000e+00|2.5|0x1.4p+1");
        assert_eq!(of("%g|%G|%#g|%.0g", 1e-5), "1e-05|1E-05|1.00000e-05|1e-05");
        assert_eq!(of("%g|%g", 999_999.5), "1e+06|1e+06");
        assert_eq!(of("%g|%.0a|%.1A|%a", 100.0), "100|0x2p+6|0X1.9P+6|0x1.9p+6");
        assert_eq!(of("%06f|%-5F|%+e", f64::INFINITY), "   inf|INF  |+inf");
        assert_eq!(of("%a|%g|%08.2f", -0.0), "-0x0p+0|-0|-0000.00");
    }

    #[test]
    fn a_width_or_a_precision_is_followed_or_refused() {
        assert_eq!(printed("%32768d", &[1]).len(), WIDEST);
        assert_eq!(printed("%.32768e|%#.32768g", &[0, 1e-4f64.to_bits()]).len(), 2 * WIDEST + 12);
        assert_eq!(printed("%.*s", &[i32::MAX as u64, 1]), "string");
        for text in ["%32769d", "%.99999999999999999999f", "%*s"] {
            let why = format(text.as_bytes(), &mut [1 << 31, 1].iter(), &mut Vec::new(), 99).unwrap_err();
            assert_eq!(
                why,
                format!("`printf`'s `{text}` has a width or a precision over the limit of 32768")
            );
        }
    }

    #[test]
    fn one_call_stops_soon_after_its_room_is_full() {
        let mut out = Vec::new();
        assert_eq!(format(&b"%40d".repeat(1000), &mut [0; 1000].iter(), &mut out, 99), Ok(3));
        assert_eq!(out.len(), 120);
    }

    #[test]
    fn text_and_what_is_no_conversion() {
        assert_eq!(
            printed("%s|%.3s|%8s|%s|%c|%p|%p", &[1, 1, 1, 0, 65, 0, 255]),
            "string|str|  string|(null)|A|(nil)|0xff"
        );
        assert_eq!(printed("100%% %y %", &[]), "100% %y %");
    }
}
