//! The filter without OpenCL. It must agree with `edges.cl` to the bit.

use crate::picture::Picture;

type Weights = [[i32; 3]; 3];

const BLUR: Weights = [[1, 2, 1], [2, 4, 2], [1, 2, 1]];
const SOBEL_X: Weights = [[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]];
const SOBEL_Y: Weights = [[-1, -2, -1], [0, 0, 0], [1, 2, 1]];

pub(crate) fn edges(input: &Picture) -> Picture {
    let padded = input.padded();
    let blurred =
        Picture::from_fn(input.size.grown(1), |x, y| ((weigh(&padded, x, y, BLUR) + 8) / 16) as u8);
    Picture::from_fn(input.size, |x, y| {
        let slope = weigh(&blurred, x, y, SOBEL_X).abs() + weigh(&blurred, x, y, SOBEL_Y).abs();
        (slope / 2).min(255) as u8
    })
}

/// The weighted sum of the 3x3 pixels whose top left is at (`x`, `y`).
fn weigh(picture: &Picture, x: usize, y: usize, weights: Weights) -> i32 {
    let mut sum = 0;
    for (dy, row) in weights.iter().enumerate() {
        for (dx, weight) in row.iter().enumerate() {
            sum += weight * i32::from(picture.at(x + dx, y + dy));
        }
    }
    sum
}

#[cfg(test)]
mod tests {
    use super::edges;
    use crate::picture::{Picture, Size};

    fn check(width: usize, input: &[u8], expected: &[u8]) {
        let size = Size { width, height: input.len() / width };
        assert_eq!(edges(&Picture { size, pixels: input.to_vec() }).pixels, expected);
    }

    #[test]
    fn the_border_is_not_an_edge() {
        check(3, &[200; 6], &[0; 6]);
        check(1, &[255], &[0]);
    }

    /// The step blurs to 0 0 25 75 100 100. Sobel is four times the difference between a pixel's
    /// neighbours, and the result is half of that.
    #[test]
    fn a_step_in_either_direction() {
        for width in [6, 1] {
            check(width, &[0, 0, 0, 100, 100, 100], &[0, 50, 150, 150, 50, 0]);
        }
    }

    /// The step blurs to 255 255 191 64 0 0, so the middle would be 382.
    #[test]
    fn a_steep_step_saturates() {
        check(6, &[255, 255, 255, 0, 0, 0], &[0, 128, 255, 255, 128, 0]);
    }

    /// A dot of 16 blurs with no rounding, so each gradient is the outer product of
    /// (1 4 6 4 1) and (1 2 0 -2 -1).
    #[test]
    fn a_dot() {
        let mut dot = [0; 25];
        dot[12] = 16;
        let expected =
            [[1, 3, 3, 3, 1], [3, 8, 6, 8, 3], [3, 6, 0, 6, 3], [3, 8, 6, 8, 3], [1, 3, 3, 3, 1]];
        check(5, &dot, expected.as_flattened());
    }
}
