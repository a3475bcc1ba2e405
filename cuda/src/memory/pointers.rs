//! What the driver and the runtime say about an address.

use std::sync::atomic::Ordering::Relaxed;

use super::location::READ_AND_WRITE;
use super::{Buffer, Kind, mappings};
use crate::device;
use crate::error::{Error, Result};
use crate::exports::Table;
use crate::ffi::{Fields, In, Out};

const HOST: u32 = 1;
const DEVICE: u32 = 2;
const MANAGED: u32 = 3;
const NO_DEVICE: i32 = -2;
/// At the end of CUDA 13's `cudaPointerAttributes`.
const RESERVED_INTS: usize = 16;

/// The `CUpointer_attribute`s.
mod attribute {
    pub(super) const CONTEXT: u32 = 1;
    pub(super) const MEMORY_TYPE: u32 = 2;
    pub(super) const DEVICE_POINTER: u32 = 3;
    pub(super) const HOST_POINTER: u32 = 4;
    pub(super) const SYNC_MEMOPS: u32 = 6;
    pub(super) const BUFFER_ID: u32 = 7;
    pub(super) const IS_MANAGED: u32 = 8;
    pub(super) const DEVICE_ORDINAL: u32 = 9;
    pub(super) const IS_IPC_CAPABLE: u32 = 10;
    pub(super) const RANGE_START: u32 = 11;
    pub(super) const RANGE_SIZE: u32 = 12;
    pub(super) const MAPPED: u32 = 13;
    pub(super) const ALLOWED_HANDLE_TYPES: u32 = 14;
    pub(super) const IS_RDMA_CAPABLE: u32 = 15;
    pub(super) const ACCESS_FLAGS: u32 = 16;
    pub(super) const POOL: u32 = 17;
    pub(super) const MAPPING_SIZE: u32 = 18;
    pub(super) const MAPPING_START: u32 = 19;
    pub(super) const BLOCK_ID: u32 = 20;
    pub(super) const CAN_DECOMPRESS: u32 = 21;
}

pub(super) fn export(table: &mut Table) {
    table.add("cuPointerGetAttribute", |to: Out<u8>, which: u32, address: u64| {
        device::ready()?;
        let buffer = Buffer::at(address)
            .filter(|it| which != attribute::HOST_POINTER || it.host_pointer(address) != 0);
        answer(to, which, Some(&*buffer.ok_or(Error::INVALID_VALUE)?), address)
    });
    table.add("cuPointerGetAttributes", |count: u32, which: In<u32>, to: In<Out<u8>>, address: u64| {
        device::ready()?;
        let buffer = Buffer::at(address);
        (0..count as usize)
            .try_for_each(|nth| answer(to.nth(nth).get()?, which.nth(nth).get()?, buffer.as_deref(), address))
    });
    table.add("cuPointerSetAttribute", |value: In<u32>, which: u32, address: u64| {
        device::ready()?;
        let buffer =
            Buffer::at(address).filter(|_| which == attribute::SYNC_MEMOPS).ok_or(Error::INVALID_VALUE)?;
        buffer.syncs_copies.store(value.get()? != 0, Relaxed);
        Ok(())
    });
    table.add("cuMemGetAddressRange_v2", |start: Out<u64>, size: Out<u64>, address: u64| {
        device::ready()?;
        let buffer = Buffer::at(address).ok_or(Error::NOT_FOUND)?;
        start.set_if_given(buffer.address);
        size.set_if_given(buffer.size);
        Ok(())
    });
    table.add("cudaPointerGetAttributes@12", |to: Out<u8>, address: u64| described(address)?.write(0, to));
    table.add("cudaPointerGetAttributes@13", |to: Out<u8>, address: u64| {
        described(address)?.write(RESERVED_INTS, to)
    });
}

impl Buffer {
    /// Whether a synchronous copy or memset that uses it has to end before its call returns.
    pub(crate) fn is_synchronous(&self) -> bool {
        self.is_managed() || self.syncs_copies.load(Relaxed)
    }

    fn host_pointer(&self, address: u64) -> u64 {
        if self.is_on_host() || self.is_managed() { address } else { 0 }
    }
}

/// Outside any buffer, all is zero but the device and the host pointer.
fn answer(to: Out<u8>, which: u32, buffer: Option<&Buffer>, address: u64) -> Result<()> {
    use attribute::*;
    let narrow = |value: fn(&Buffer) -> u32| to.cast().set(buffer.map_or(0, value));
    let wide = |value: &dyn Fn(&Buffer) -> u64| to.cast().set(buffer.map_or(0, value));
    match which {
        CONTEXT => wide(&|it| it.context.bits()),
        MEMORY_TYPE => narrow(|it| if it.is_on_host() { HOST } else { DEVICE }),
        DEVICE_POINTER => wide(&|_| address),
        HOST_POINTER => to.cast().set(buffer.map_or(address, |it| it.host_pointer(address))),
        SYNC_MEMOPS => narrow(|it| it.is_synchronous().into()),
        IS_MANAGED => narrow(|it| it.is_managed().into()),
        BUFFER_ID | BLOCK_ID => wide(&|it| it.id),
        DEVICE_ORDINAL => to.cast().set(buffer.map_or(NO_DEVICE, |_| 0)),
        IS_IPC_CAPABLE | IS_RDMA_CAPABLE | CAN_DECOMPRESS => narrow(|_| 0),
        RANGE_START => wide(&|it| mappings::reservation_of(address).map_or(it.address, |(start, _)| start)),
        RANGE_SIZE => wide(&|it| mappings::reservation_of(address).map_or(it.size, |(_, size)| size)),
        MAPPING_START => wide(&|it| it.address),
        MAPPING_SIZE => wide(&|it| it.size),
        MAPPED => narrow(|_| 1),
        ALLOWED_HANDLE_TYPES => wide(&|_| 0),
        ACCESS_FLAGS => narrow(|_| READ_AND_WRITE),
        POOL => wide(&|it| if let Kind::Pooled(pool, _) = it.kind { pool.bits() } else { 0 }),
        _ => Err(Error::INVALID_VALUE),
    }
}

/// `cudaPointerAttributes`.
fn described(address: u64) -> Result<Fields> {
    device::ready()?;
    let (kind, device, on_device, on_host) = match Buffer::at(address) {
        None => (0, NO_DEVICE, 0, address),
        Some(buffer) if buffer.is_managed() => (MANAGED, 0, address, address),
        Some(buffer) if buffer.is_on_host() => (HOST, 0, address, address),
        Some(_) => (DEVICE, 0, address, 0),
    };
    let mut fields = Fields::default();
    fields.int(kind as i32);
    fields.int(device);
    fields.size(on_device);
    fields.size(on_host);
    Ok(fields)
}
