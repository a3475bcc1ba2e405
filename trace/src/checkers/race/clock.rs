//! Vector clocks that share their parts, so that handing one on costs nothing, and joining two costs only as much
//! as they differ.

use std::sync::Arc;

use crate::WARP_SIZE;

/// A time for each lane. Times start at 1, so 0 knows nothing.
pub(super) type Times = [u32; WARP_SIZE];

/// `time` in these lanes, and 0 in the others.
pub(super) fn times(lanes: u32, time: u32) -> Times {
    std::array::from_fn(|lane| if lanes >> lane & 1 != 0 { time } else { 0 })
}

/// For each key, the times up to which its accesses are known to be over. It is a binary trie with no one-way nodes.
#[derive(Clone, Debug, Default)]
pub(super) struct Clock(Option<Arc<Node>>);

#[derive(Debug)]
enum Node {
    Leaf(u64, Times),
    /// The keys that agree with `prefix` above `bit`, parted by that bit.
    Branch {
        prefix: u64,
        bit: u64,
        sides: [Arc<Node>; 2],
    },
}

impl Clock {
    pub(super) const EMPTY: Self = Self(None);

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// Whether they are one and the same, which equal clocks needn't be.
    pub(super) fn is(&self, other: &Self) -> bool {
        self.0.as_ref().map(Arc::as_ptr) == other.0.as_ref().map(Arc::as_ptr)
    }

    /// The lanes of a key that are known up to that time.
    pub(super) fn lanes_at(&self, key: u64, time: u32) -> u32 {
        let Some(mut node) = self.0.as_deref() else { return 0 };
        loop {
            match node {
                Node::Branch { bit, sides, .. } => node = &sides[usize::from(key & bit != 0)],
                Node::Leaf(found, _) if *found != key => return 0,
                Node::Leaf(_, times) => {
                    return (0..WARP_SIZE)
                        .fold(0, |lanes, lane| lanes | u32::from(times[lane] >= time) << lane);
                }
            }
        }
    }

    pub(super) fn raise(&mut self, key: u64, times: Times) {
        if times != [0; WARP_SIZE] {
            self.join(&Self(Some(Arc::new(Node::Leaf(key, times)))));
        }
    }

    pub(super) fn join(&mut self, other: &Self) {
        match (&self.0, &other.0) {
            (_, None) => {}
            (None, _) => self.0.clone_from(&other.0),
            (Some(own), Some(other)) => self.0 = Some(join(own, other)),
        }
    }
}

impl Node {
    fn place(&self) -> (u64, u64) {
        match *self {
            Self::Leaf(key, _) => (key, 0),
            Self::Branch { prefix, bit, .. } => (prefix, bit),
        }
    }

    fn has_sides(&self, wanted: &[Arc<Self>; 2]) -> bool {
        matches!(self, Self::Branch { sides, .. } if (0..2).all(|it| Arc::ptr_eq(&sides[it], &wanted[it])))
    }
}

fn above(key: u64, bit: u64) -> u64 {
    key & !(bit | (bit - 1))
}

/// Gives one of the two back wherever it can, and `b` for choice, so that clocks which hear from one source come to
/// share its nodes.
fn join(a: &Arc<Node>, b: &Arc<Node>) -> Arc<Node> {
    let ((a_key, a_bit), (b_key, b_bit)) = (a.place(), b.place());
    let branch = |prefix, bit, sides| match [b, a].into_iter().find(|node| node.has_sides(&sides)) {
        Some(node) => Arc::clone(node),
        None => Arc::new(Node::Branch { prefix, bit, sides }),
    };
    match (&**a, &**b) {
        _ if Arc::ptr_eq(a, b) => Arc::clone(b),
        (Node::Leaf(_, first), Node::Leaf(_, second)) if a_key == b_key => {
            match std::array::from_fn(|lane| first[lane].max(second[lane])) {
                latest if latest == *second => Arc::clone(b),
                latest if latest == *first => Arc::clone(a),
                latest => Arc::new(Node::Leaf(a_key, latest)),
            }
        }
        (Node::Branch { sides: first, .. }, Node::Branch { sides: second, .. }) if a.place() == b.place() => {
            branch(a_key, a_bit, [0, 1].map(|side| join(&first[side], &second[side])))
        }
        (Node::Branch { sides, .. }, _) if a_bit > b_bit && above(b_key, a_bit) == a_key => {
            let side = |it: usize| {
                if (b_key & a_bit != 0) == (it == 1) { join(&sides[it], b) } else { sides[it].clone() }
            };
            branch(a_key, a_bit, [0, 1].map(side))
        }
        (_, Node::Branch { sides, .. }) if b_bit > a_bit && above(a_key, b_bit) == b_key => {
            let side = |it: usize| {
                if (a_key & b_bit != 0) == (it == 1) { join(a, &sides[it]) } else { sides[it].clone() }
            };
            branch(b_key, b_bit, [0, 1].map(side))
        }
        _ => {
            let bit = 1 << (a_key ^ b_key).ilog2();
            let sides = if a_key & bit == 0 { [a, b] } else { [b, a] }.map(Arc::clone);
            Arc::new(Node::Branch { prefix: above(a_key, bit), bit, sides })
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn joins_agree_with_plain_tables() {
        const KEYS: [u64; 8] = [0, 1, 2, 7, 256, 1 << 32, (5 << 32) + 1, u64::MAX];
        let mut seed = 1u64;
        let mut random = |below: usize| {
            seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            (seed >> 33) as usize % below
        };
        let mut clocks = vec![(Clock::default(), [[0; WARP_SIZE]; KEYS.len()]); 6];
        for time in 1..2000 {
            let (at, key) = (random(6), random(KEYS.len()));
            let (mut other, mut table) = clocks[random(6)].clone();
            if random(3) != 0 {
                (other, table) = Default::default();
                table[key] = times(random(1 << 30) as u32, time);
                other.raise(KEYS[key], table[key]);
            }
            if random(20) == 0 {
                clocks[at] = Default::default();
            }
            let (clock, model) = &mut clocks[at];
            clock.join(&other);
            for (nth, key) in KEYS.into_iter().enumerate() {
                model[nth] = std::array::from_fn(|lane| model[nth][lane].max(table[nth][lane]));
                let since = time.saturating_sub(random(60) as u32).max(1);
                let lanes = (0..WARP_SIZE).filter(|&lane| model[nth][lane] >= since).map(|lane| 1 << lane);
                assert_eq!(clock.lanes_at(key, since), lanes.sum::<u32>());
            }
        }
    }
}
