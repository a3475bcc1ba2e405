//! The driver's copies.

use super::{Ends, Extent, Region, Timing, Transfer, export_both};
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
    pub(crate) fn describing(transfer: &Transfer, on_host: Ends<bool>) -> Self {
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
        Self {
            from: end(transfer.from, on_host.from),
            to: end(transfer.to, on_host.to),
            extent: transfer.extent,
        }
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
    export_both! { table;
        "cuMemcpy", "cuMemcpyAsync" =>
            |to, from, bytes| Transfer::line(Region::anywhere(to), Region::anywhere(from), bytes);
        "cuMemcpyHtoD_v2", "cuMemcpyHtoDAsync_v2" =>
            |to, from, bytes| Transfer::line(Region::device(to), Region::anywhere(from), bytes);
        "cuMemcpyDtoH_v2", "cuMemcpyDtoHAsync_v2" =>
            |to, from, bytes| Transfer::line(Region::anywhere(to), Region::device(from), bytes);
        "cuMemcpyDtoD_v2", "cuMemcpyDtoDAsync_v2" =>
            |to, from, bytes| Transfer::line(Region::device(to), Region::device(from), bytes);
        // All contexts share one address space.
        "cuMemcpyPeer", "cuMemcpyPeerAsync" => |to, _to_context: u64, from, _from_context: u64, bytes|
            Transfer::line(Region::device(to), Region::device(from), bytes);
        "cuMemcpy2D_v2 cuMemcpy2DUnaligned_v2", "cuMemcpy2DAsync_v2" =>
            |copy: In<PlaneCopy>| copy.get()?.transfer()?;
        "cuMemcpy3D_v2 cuMemcpy3DPeer", "cuMemcpy3DAsync_v2 cuMemcpy3DPeerAsync" =>
            |copy: In<VolumeCopy>| copy.get()?.transfer()?;
    }

    // The attributes of a batch are hints.
    table.add(
        "cuMemcpyBatchAsync_v2 cudaMemcpyBatchAsync@13",
        |to, from, sizes, count, _: u64, _: u64, _: u64, stream| batch(to, from, sizes, count, stream),
    );
    table.add(
        "cuMemcpyBatchAsync cudaMemcpyBatchAsync@12",
        |to, from, sizes, count, _: u64, _: u64, _: u64, _: u64, stream| {
            batch(to, from, sizes, count, stream)
        },
    );
}

fn batch(to: In<u64>, from: In<u64>, sizes: In<u64>, count: usize, stream: Handle<Stream>) -> Result<()> {
    (0..count).try_for_each(|nth| {
        let (to, from) = (Region::anywhere(to.nth(nth).get()?), Region::anywhere(from.nth(nth).get()?));
        Transfer::line(to, from, sizes.nth(nth).get()?).submit(Timing::Asynchronous(stream))
    })
}
