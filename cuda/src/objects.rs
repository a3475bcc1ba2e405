//! Handles. They are numbers that are never used twice, so a stale or wild one is an error and not a crash.

use std::any::Any;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

use parking_lot::RwLock;
use rustc_hash::FxHashMap;

use crate::contexts::Context;
use crate::error::{Error, Result};

/// How C names an object of that type.
#[repr(transparent)]
pub(crate) struct Handle<T>(u64, PhantomData<fn() -> T>);

struct Entry {
    /// The id of the context that takes it along when it ends.
    owner: Option<u32>,
    object: Arc<dyn Any + Send + Sync>,
}

static OBJECTS: LazyLock<RwLock<FxHashMap<u64, Entry>>> = LazyLock::new(RwLock::default);
/// Above every host address, since a launch may name its kernel by either.
static NEXT: AtomicU64 = AtomicU64::new(0x00c0 << 48);

impl<T> Handle<T> {
    pub(crate) const NULL: Self = Self::from_bits(0);

    pub(crate) const fn from_bits(bits: u64) -> Self {
        Self(bits, PhantomData)
    }

    pub(crate) fn bits(self) -> u64 {
        self.0
    }

    pub(crate) fn is_null(self) -> bool {
        self.0 == 0
    }

    /// For a parameter that takes several kinds of handle.
    pub(crate) fn cast<U>(self) -> Handle<U> {
        Handle::from_bits(self.0)
    }
}

impl<T: Any + Send + Sync> Handle<T> {
    /// Gives a handle to the object that `make` makes.
    pub(crate) fn create(owner: Option<&Context>, make: impl FnOnce(Self) -> T) -> (Self, Arc<T>) {
        let handle = Self::from_bits(NEXT.fetch_add(16, Relaxed));
        let object = Arc::new(make(handle));
        OBJECTS.write().insert(handle.0, Entry { owner: owner.map(|it| it.id), object: object.clone() });
        (handle, object)
    }

    pub(crate) fn get(self) -> Result<Arc<T>> {
        let object = OBJECTS.read().get(&self.0).map(|entry| entry.object.clone());
        object.and_then(|object| object.downcast().ok()).ok_or(Error::INVALID_HANDLE)
    }

    /// For the kinds of object whose bad handles count as invalid values.
    pub(crate) fn argument(self) -> Result<Arc<T>> {
        self.get().map_err(|_| Error::INVALID_VALUE)
    }

    /// The object lives on while work that uses it does.
    pub(crate) fn remove(self) -> Result<Arc<T>> {
        let object = self.get()?;
        OBJECTS.write().remove(&self.0).map(|_| object).ok_or(Error::INVALID_HANDLE)
    }
}

pub(crate) fn remove_all_of(context: &Context) {
    // They are dropped outside the lock, since that may remove others.
    let removed: Vec<_> = OBJECTS.write().extract_if(|_, entry| entry.owner == Some(context.id)).collect();
    drop(removed);
}

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Handle<T> {}

impl<T> PartialEq for Handle<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> Default for Handle<T> {
    fn default() -> Self {
        Self::NULL
    }
}
