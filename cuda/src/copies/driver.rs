//! The driver's copies.

use super::Timing::{Asynchronous, Synchronous};
use super::{Extent, Region, Timing, Transfer};
use crate::error::{Error, Result, require};
use crate::exports::Table;
use crate::ffi::In;
use crate::objects::Handle;
use crate::streams::Stream;
use crate::textures::Array;

const HOST: u32 = 1;
const DEVICE: u32 = 2;
const ARRAY: u32 = 3;
const UNIFIED: u32 = 4;

/// The fields that say what memory an end of a copy is in.
#[derive(Clone, Copy)]
#[repr(C)]
struct Memory {
    kind: u32,
    host: u64,
    device: u64,
    array: u64,
}

#[derive(Clone, Copy)]
#[repr(C)]
struct PlaneEnd {
    corner: [u64; 2],
    memory: Memory,
    pitch: u64,
}

#[derive(Clone, Copy)]
#[repr(C)]
struct VolumeEnd {
    corner: [u64; 3],
    level: u64,
    memory: Memory,
    /// Only a copy between peers has one.
    context: u64,
    pitch: u64,
    height: u64,
}

/// `CUDA_MEMCPY2D`.
#[derive(Clone, Copy)]
#[repr(C)]
struct PlaneCopy {
    from: PlaneEnd,
    to: PlaneEnd,
    width: u64,
    height: u64,
}

/// `CUDA_MEMCPY3D` and `CUDA_MEMCPY3D_PEER`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct VolumeCopy {
    from: VolumeEnd,
    to: VolumeEnd,
    extent: Extent,
}

impl VolumeEnd {
    fn region(&self, extent: Extent) -> Result<Region> {
        let Memory { kind, host, device, array } = self.memory;
        let address = match kind {
            HOST => host,
            DEVICE | UNIFIED => device,
            ARRAY => return Array::layout(array)?.part(self.corner, extent),
            _ => return Err(Error::INVALID_VALUE),
        };
        require(
            self.level == 0
                && (extent.height <= 1 || self.corner[0].saturating_add(extent.width) <= self.pitch),
        )?;
        Ok(Region::new(address, self.pitch, self.height, kind == DEVICE).at(self.corner))
    }
}

impl VolumeCopy {
    /// `on_host` tells of the destination and the source.
    pub(crate) fn describing(transfer: &Transfer, on_host: (bool, bool)) -> Self {
        let end = |region: Region, on_host: bool| {
            let (kind, host, device) = match (region.on_device, on_host) {
                (true, _) => (DEVICE, 0, region.address),
                (false, true) => (HOST, region.address, 0),
                (false, false) => (UNIFIED, 0, region.address),
            };
            let (memory, pitch, height) =
                (Memory { kind, host, device, array: 0 }, region.row_pitch, region.height());
            VolumeEnd { corner: [0; 3], level: 0, memory, context: 0, pitch, height }
        };
        Self { from: end(transfer.from, on_host.1), to: end(transfer.to, on_host.0), extent: transfer.extent }
    }

    pub(crate) fn transfer(&self) -> Result<Transfer> {
        Ok(Transfer::new(self.to.region(self.extent)?, self.from.region(self.extent)?, self.extent))
    }
}

impl PlaneCopy {
    fn transfer(&self) -> Result<Transfer> {
        let end = |PlaneEnd { corner: [x, y], memory, pitch }| VolumeEnd {
            corner: [x, y, 0],
            level: 0,
            memory,
            context: 0,
            pitch,
            height: 0,
        };
        VolumeCopy { from: end(self.from), to: end(self.to), extent: Extent::plane(self.width, self.height) }
            .transfer()
    }
}

pub(super) fn export(table: &mut Table) {
    table.add("cuMemcpy", line::<false, false>);
    table.add("cuMemcpyHtoD_v2", line::<true, false>);
    table.add("cuMemcpyDtoH_v2", line::<false, true>);
    table.add("cuMemcpyDtoD_v2", line::<true, true>);
    table.add("cuMemcpyAsync", line_async::<false, false>);
    table.add("cuMemcpyHtoDAsync_v2", line_async::<true, false>);
    table.add("cuMemcpyDtoHAsync_v2", line_async::<false, true>);
    table.add("cuMemcpyDtoDAsync_v2", line_async::<true, true>);
    // All contexts share one address space.
    table.add("cuMemcpyPeer", |to: u64, _: u64, from: u64, _: u64, bytes: u64| {
        line::<true, true>(to, from, bytes)
    });
    table.add(
        "cuMemcpyPeerAsync",
        |to: u64, _: u64, from: u64, _: u64, bytes: u64, stream: Handle<Stream>| {
            line_async::<true, true>(to, from, bytes, stream)
        },
    );

    table.add("cuMemcpy2D_v2 cuMemcpy2DUnaligned_v2", |copy: In<PlaneCopy>| {
        copy.get()?.transfer()?.submit(Synchronous)
    });
    table.add("cuMemcpy2DAsync_v2", |copy: In<PlaneCopy>, stream: Handle<Stream>| {
        copy.get()?.transfer()?.submit(Asynchronous(stream))
    });
    table.add("cuMemcpy3D_v2 cuMemcpy3DPeer", |copy: In<VolumeCopy>| {
        copy.get()?.transfer()?.submit(Synchronous)
    });
    table.add("cuMemcpy3DAsync_v2 cuMemcpy3DPeerAsync", |copy: In<VolumeCopy>, stream: Handle<Stream>| {
        copy.get()?.transfer()?.submit(Asynchronous(stream))
    });

    // The attributes of a batch are hints.
    table.add(
        "cuMemcpyBatchAsync_v2 cudaMemcpyBatchAsync@13",
        |to, from, sizes, count, _: u64, _: u64, _: u64, stream| {
            batch(to, from, sizes, count, Asynchronous(stream))
        },
    );
    table.add(
        "cuMemcpyBatchAsync cudaMemcpyBatchAsync@12",
        |to, from, sizes, count, _: u64, _: u64, _: u64, _: u64, stream| {
            batch(to, from, sizes, count, Asynchronous(stream))
        },
    );
}

fn line<const TO_DEVICE: bool, const FROM_DEVICE: bool>(to: u64, from: u64, bytes: u64) -> Result<()> {
    Transfer::line(Region::line(to, TO_DEVICE), Region::line(from, FROM_DEVICE), bytes).submit(Synchronous)
}

fn line_async<const TO_DEVICE: bool, const FROM_DEVICE: bool>(
    to: u64,
    from: u64,
    bytes: u64,
    stream: Handle<Stream>,
) -> Result<()> {
    Transfer::line(Region::line(to, TO_DEVICE), Region::line(from, FROM_DEVICE), bytes)
        .submit(Asynchronous(stream))
}

fn batch(to: In<u64>, from: In<u64>, sizes: In<u64>, count: usize, timing: Timing) -> Result<()> {
    (0..count).try_for_each(|nth| {
        let (to, from) = (Region::line(to.nth(nth).get()?, false), Region::line(from.nth(nth).get()?, false));
        Transfer::line(to, from, sizes.nth(nth).get()?).submit(timing)
    })
}
