//! From directions to a cube's faces, and from one face to the next.

use crate::numeric::single::flush;

/// For each face, the axes and signs of a direction that become its x and its y.
const FACES: [[(usize, i8); 2]; 6] = [
    [(2, -1), (1, -1)],
    [(2, 1), (1, -1)],
    [(0, 1), (2, 1)],
    [(0, 1), (2, -1)],
    [(0, 1), (1, -1)],
    [(0, -1), (1, -1)],
];

/// The face that a direction meets, and where: from -1 to 1. The GPU multiplies by an approximate reciprocal, which
/// may differ from this one in its last place.
pub(super) fn project(direction: [f32; 3]) -> (u32, [f32; 2]) {
    let magnitudes = direction.into_iter().filter(|it| !it.is_nan()).map(f32::abs);
    let reciprocal = flush(flush(magnitudes.fold(0.0, f32::max)).recip());
    onto_face(direction.map(|it| it * reciprocal))
}

fn onto_face(point: [f32; 3]) -> (u32, [f32; 2]) {
    let [x, y, z] = point.map(|it| if it.is_nan() { -1.0 } else { it.abs() });
    let axis = if z >= x && z >= y { 2 } else { usize::from(y >= x) };
    let face = 2 * axis + usize::from(point[axis] < 0.0);
    (face as u32, FACES[face].map(|(axis, sign)| point[axis] * f32::from(sign)))
}

/// The face, column and row of a texel that lies just over one edge of `face`.
pub(super) fn over_edge(face: u32, at: [i64; 2], width: u32) -> (u32, [u32; 2]) {
    // In half texels from the cube's centre, which floats hold exactly.
    let (mut point, width) = ([0.0; 3], width as f32);
    point[face as usize / 2] = if face.is_multiple_of(2) { width } else { -width };
    for ((axis, sign), index) in FACES[face as usize].into_iter().zip(at) {
        point[axis] = f32::from(sign) * (2.0 * index as f32 + 1.0 - width);
    }
    let (face, place) = onto_face(point);
    (face, place.map(|it| ((it + width - 1.0) / 2.0) as u32))
}
