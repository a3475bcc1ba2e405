//! Walks over the lanes of a mask.

/// The lowest lane of a mask, or 32 if it has none.
#[inline]
pub(crate) fn first_lane(lanes: u32) -> usize {
    lanes.trailing_zeros() as usize
}

/// The lanes of a mask, in order.
#[inline]
pub(crate) fn each_lane(mut lanes: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = first_lane(lanes);
        lanes &= lanes.checked_sub(1)?;
        Some(lane)
    })
}

/// Parts the lanes by a key.
pub(crate) fn alike<K: PartialEq>(mut rest: u32, key: impl Fn(usize) -> K) -> impl Iterator<Item = (K, u32)> {
    std::iter::from_fn(move || {
        let first = key(each_lane(rest).next()?);
        let lanes =
            each_lane(rest).filter(|&lane| key(lane) == first).fold(0, |lanes, lane| lanes | 1 << lane);
        rest &= !lanes;
        Some((first, lanes))
    })
}
