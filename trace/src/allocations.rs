//! The named memory that a launch can reach.

use std::collections::{BTreeMap, BTreeSet, btree_map};
use std::sync::Arc;
use std::{iter, slice};

use crate::Space;

/// A named piece of guest memory: a buffer or a variable.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Allocation {
    /// The buffer's or variable's name.
    pub name: Arc<str>,
    /// Where it lives.
    pub space: Space,
    /// Its first address in that space.
    pub address: u64,
    /// Its length in bytes.
    pub size: u64,
}

impl Allocation {
    /// From its parts.
    pub fn new(name: Arc<str>, space: Space, address: u64, size: u64) -> Self {
        Self { name, space, address, size }
    }

    fn holds(&self, space: Space, address: u64) -> bool {
        self.space == space && address.wrapping_sub(self.address) < self.size
    }
}

/// A device's buffers and variables, and a kernel's shared variables.
///
/// A clone costs nothing for the former, however many there are. But the device must copy them if it allocates or
/// frees while a clone exists, so drop yours when the launch ends.
#[derive(Clone, Debug, Default)]
pub struct Allocations {
    device: Arc<DeviceAllocations>,
    /// Several may have one address, as the names of dynamic shared memory do.
    shared: Vec<Allocation>,
}

/// Global and constant memory, whose addresses never meet.
#[derive(Clone, Debug, Default)]
struct DeviceAllocations {
    by_address: BTreeMap<u64, Allocation>,
    by_name: BTreeSet<(Arc<str>, u64)>,
}

impl Allocations {
    /// Adds one. Outside shared memory, it takes the place of any that starts at the same address.
    pub fn insert(&mut self, allocation: Allocation) {
        if allocation.space == Space::Shared {
            return self.shared.push(allocation);
        }
        self.remove(allocation.address);
        let device = Arc::make_mut(&mut self.device);
        device.by_name.insert((Arc::clone(&allocation.name), allocation.address));
        device.by_address.insert(allocation.address, allocation);
    }

    /// Takes out the one that starts at a global or constant address.
    #[doc(hidden)]
    pub fn remove(&mut self, address: u64) {
        let device = Arc::make_mut(&mut self.device);
        if let Some(removed) = device.by_address.remove(&address) {
            device.by_name.remove(&(removed.name, address));
        }
    }

    /// Constant and global memory in order of address, and then the shared variables.
    pub fn iter(&self) -> AllocationsIter<'_> {
        AllocationsIter(self.device.by_address.values().chain(&self.shared))
    }

    /// Those in shared memory.
    pub fn shared(&self) -> impl Iterator<Item = &Allocation> + Clone {
        self.shared.iter()
    }

    /// The one that holds an address of that space. A shared address must come without its block's rank.
    pub fn at(&self, space: Space, address: u64) -> Option<&Allocation> {
        if space == Space::Shared {
            return self.shared.iter().find(|it| it.holds(space, address));
        }
        let (_, nearest) = self.device.by_address.range(..=address).next_back()?;
        nearest.holds(space, address).then_some(nearest)
    }

    /// The first that has this name.
    pub fn named(&self, name: &str) -> Option<&Allocation> {
        match self.device.by_name.range((name.into(), 0)..).next() {
            Some((found, address)) if **found == *name => self.device.by_address.get(address),
            _ => self.shared.iter().find(|it| *it.name == *name),
        }
    }
}

impl Extend<Allocation> for Allocations {
    fn extend<I: IntoIterator<Item = Allocation>>(&mut self, allocations: I) {
        allocations.into_iter().for_each(|allocation| self.insert(allocation));
    }
}

impl<'a> IntoIterator for &'a Allocations {
    type Item = &'a Allocation;
    type IntoIter = AllocationsIter<'a>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

/// What [`Allocations::iter`] gives.
#[derive(Clone, Debug)]
pub struct AllocationsIter<'a>(
    iter::Chain<btree_map::Values<'a, u64, Allocation>, slice::Iter<'a, Allocation>>,
);

impl<'a> Iterator for AllocationsIter<'a> {
    type Item = &'a Allocation;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.next()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

#[test]
fn a_clone_keeps_what_it_had_and_is_searched_by_address_and_name() {
    let mut live = Allocations::default();
    let all =
        [("s", Space::Shared, 0), ("y", Space::Global, 64), ("y", Space::Global, 32), ("c", Space::Const, 0)];
    live.extend(all.map(|(name, space, address)| Allocation::new(name.into(), space, address, 8)));
    let kept = live.clone();
    live.remove(32);

    assert_eq!(kept.iter().map(|it| &*it.name).collect::<String>(), "cyys");
    assert_eq!([&kept, &live].map(|it| it.named("y").unwrap().address), [32, 64]);
    assert_eq!(["s", "x"].map(|name| kept.named(name).map(|it| it.space)), [Some(Space::Shared), None]);
    let holder = |space, address| kept.at(space, address).map(|it| &*it.name);
    assert_eq!([7, 32, 39, 40].map(|at| holder(Space::Global, at)), [None, Some("y"), Some("y"), None]);
    assert_eq!([Space::Const, Space::Shared].map(|space| holder(space, 7)), [Some("c"), Some("s")]);
}
