//! Grey pictures: making, reading, writing and showing them.

use std::str::{self, FromStr};

use anyhow::{Context, Error, Result, ensure};

/// The filter reads this far beyond a pixel: one step for the blur and one for Sobel.
pub(crate) const MARGIN: usize = 2;

/// Keeps every pixel index within a kernel's `int`, and a 32-bit host's `usize`.
const MAX_SIDE: usize = 32768;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Size {
    pub(crate) width: usize,
    pub(crate) height: usize,
}

impl Size {
    fn new(width: usize, height: usize) -> Result<Self> {
        ensure!(
            [width, height].iter().all(|side| (1..=MAX_SIDE).contains(side)),
            "the size is {width}x{height}, but each side must be from 1 to {MAX_SIDE}"
        );
        Ok(Self { width, height })
    }

    pub(crate) fn area(self) -> usize {
        self.width * self.height
    }

    /// This size with `margin` more pixels on all four sides.
    pub(crate) fn grown(self, margin: usize) -> Self {
        Self { width: self.width + 2 * margin, height: self.height + 2 * margin }
    }
}

impl FromStr for Size {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (width, height) = text.split_once('x').context("expected a size such as 96x64")?;
        Self::new(width.parse()?, height.parse()?)
    }
}

/// One byte a pixel, row by row from the top.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Picture {
    pub(crate) size: Size,
    pub(crate) pixels: Vec<u8>,
}

impl Picture {
    pub(crate) fn from_fn(size: Size, mut pixel: impl FnMut(usize, usize) -> u8) -> Self {
        let points = (0..size.height).flat_map(|y| (0..size.width).map(move |x| (x, y)));
        Self { size, pixels: points.map(|(x, y)| pixel(x, y)).collect() }
    }

    pub(crate) fn at(&self, x: usize, y: usize) -> u8 {
        self.pixels[y * self.size.width + x]
    }

    /// A disc and a square on a dark ground, with noise for the blur to remove.
    pub(crate) fn generate(size: Size, seed: u32) -> Self {
        let mut state = seed;
        let mut random = |limit: usize| {
            state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            (state >> 16) as usize % limit.max(1)
        };
        let Size { width, height } = size;
        let radius = width.min(height) / 4 + random(width.min(height) / 8);
        let disc = (width / 4 + random(width / 8), height * 3 / 8 + random(height / 4));
        let square = (width * 5 / 8 + random(width / 8), height * 3 / 8 + random(height / 4));
        Self::from_fn(size, |x, y| {
            let in_disc = x.abs_diff(disc.0).pow(2) + y.abs_diff(disc.1).pow(2) < radius.pow(2);
            let in_square = x.abs_diff(square.0).max(y.abs_diff(square.1)) < radius * 3 / 4;
            let shade = if in_disc {
                230
            } else if in_square {
                150
            } else {
                20
            };
            shade + random(16) as u8
        })
    }

    /// Repeats the outermost pixels to a depth of [`MARGIN`], so the filter needs no border cases.
    pub(crate) fn padded(&self) -> Self {
        let inside = |position: usize, side: usize| position.saturating_sub(MARGIN).min(side - 1);
        Self::from_fn(self.size.grown(MARGIN), |x, y| {
            self.at(inside(x, self.size.width), inside(y, self.size.height))
        })
    }

    pub(crate) fn from_pgm(bytes: &[u8]) -> Result<Self> {
        let mut rest = bytes.strip_prefix(b"P5").context("not a binary PGM (P5) file")?;
        let size = Size::new(header_number(&mut rest)?, header_number(&mut rest)?)?;
        let white = header_number(&mut rest)?;
        ensure!((1..=255).contains(&white), "the maximum grey is {white}, not from 1 to 255");
        // Exactly one byte of white space ends the header; a second one is a pixel.
        let pixels = rest.get(1..=size.area()).context("the file ends before its last pixel")?;
        let scale = |&grey| (usize::from(grey).min(white) * 255 / white) as u8;
        Ok(Self { size, pixels: pixels.iter().map(scale).collect() })
    }

    pub(crate) fn to_pgm(&self) -> Vec<u8> {
        let header = format!("P5\n{} {}\n255\n", self.size.width, self.size.height);
        [header.as_bytes(), &self.pixels].concat()
    }

    /// At most 48 columns by 16 lines. A character shows the brightest pixel that it covers, so
    /// thin edges survive.
    pub(crate) fn to_ascii(&self) -> String {
        const SHADES: &[u8] = b" .:-=+*#%@";
        let Size { width, height } = self.size;
        let cell = width.div_ceil(48).max(height.div_ceil(32));
        let mut text = String::new();
        // Characters are about twice as tall as they are wide.
        for band in self.pixels.chunks(2 * cell * width) {
            let shade = |left: usize| {
                let covered = band.chunks(width).flat_map(|row| row[left..].iter().take(cell));
                let brightest = usize::from(*covered.max().unwrap_or(&0));
                char::from(SHADES[brightest * SHADES.len() / 256])
            };
            text += (0..width).step_by(cell).map(shade).collect::<String>().trim_end();
            text.push('\n');
        }
        text
    }

    /// 32-bit FNV-1a of the pixels.
    pub(crate) fn checksum(&self) -> u32 {
        let mix = |hash: u32, &pixel| (hash ^ u32::from(pixel)).wrapping_mul(0x0100_0193);
        self.pixels.iter().fold(0x811c_9dc5, mix)
    }
}

/// Takes the next number from a PGM header, skipping white space and comments.
fn header_number(rest: &mut &[u8]) -> Result<usize> {
    *rest = rest.trim_ascii_start();
    while rest.starts_with(b"#") {
        let comment = rest.iter().take_while(|&&byte| byte != b'\n').count();
        *rest = rest[comment..].trim_ascii_start();
    }
    let (digits, tail) = rest.split_at(rest.iter().take_while(|b| b.is_ascii_digit()).count());
    *rest = tail;
    str::from_utf8(digits)?.parse().ok().context("the PGM header is malformed")
}

#[cfg(test)]
mod tests {
    use super::{Picture, Size};

    #[test]
    fn pgm_round_trips() {
        let picture = Picture::generate(Size { width: 7, height: 3 }, 1);
        assert_eq!(Picture::from_pgm(&picture.to_pgm()).unwrap(), picture);
    }

    #[test]
    fn pgm_may_have_comments_and_fewer_greys() {
        let picture = Picture::from_pgm(b"P5\n# one\n# two\n2 1\n15\n\n\x0f").unwrap();
        assert_eq!(picture.pixels, [170, 255]);
    }

    #[test]
    fn bad_pgm_is_rejected() {
        for bad in ["", "P2 1 1 255 0", "P5 1", "P5 0 1 255 ", "P5 1 1 256 ab", "P5 2 1 255 a"] {
            assert!(Picture::from_pgm(bad.as_bytes()).is_err(), "{bad:?}");
        }
    }
}
