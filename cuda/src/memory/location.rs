//! How programs name the device or the host, as the place of memory or as its user.

use crate::device;
use crate::error::{Error, Result, require};

/// The `CUmemAccess_flags`.
pub(super) const NO_ACCESS: u32 = 0;
pub(super) const READ: u32 = 1;
pub(super) const READ_AND_WRITE: u32 = 3;

const CPU: i32 = -1;
pub(super) const NOWHERE: i32 = -2;

/// `CUmemLocation`.
#[derive(Clone, Copy, Default, PartialEq)]
#[repr(C)]
pub(super) struct Location {
    pub kind: u32,
    pub id: i32,
}

impl Location {
    const DEVICE: u32 = 1;
    const HOST: u32 = 2;
    const CURRENT_NUMA_NODE: u32 = 4;

    pub(super) const fn of(device: i32) -> Self {
        if device == CPU { Self { kind: Self::HOST, id: 0 } } else { Self { kind: Self::DEVICE, id: device } }
    }

    pub(super) fn is_given(self) -> bool {
        self.kind != 0
    }

    pub(super) fn is_device(self) -> bool {
        self.kind == Self::DEVICE
    }

    pub(super) fn checked(self) -> Result<Self> {
        require((Self::DEVICE..=Self::CURRENT_NUMA_NODE).contains(&self.kind))?;
        if self.kind == Self::DEVICE { device::check(self.id).map(|()| self) } else { Ok(self) }
    }

    /// For the functions that take memory of the device alone.
    pub(super) fn check_is_device(self) -> Result<()> {
        if self.checked()?.is_device() {
            Ok(())
        } else {
            Err(Error::unsupported("the host's access to a device's pool or to a mapping"))
        }
    }

    /// As the older functions name it.
    pub(super) fn device(self) -> i32 {
        match self.kind {
            0 => NOWHERE,
            Self::DEVICE => self.id,
            _ => CPU,
        }
    }
}

/// `CUmemAccessDesc`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Access {
    pub location: Location,
    pub flags: u32,
}
