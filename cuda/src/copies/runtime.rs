//! The runtime's copies.

use super::{ArrayLayout, Ends, Extent, Region, Transfer, export_both};
use crate::error::{Error, Result, require, require_or};
use crate::exports::Table;
use crate::ffi::In;
use crate::textures::Array;
use crate::{device, modules};

/// `cudaMemcpyKind`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Direction(u32);

impl Direction {
    const HOST_TO_HOST: u32 = 0;
    const HOST_TO_DEVICE: u32 = 1;
    const DEVICE_TO_HOST: u32 = 2;
    const DEVICE_TO_DEVICE: u32 = 3;
    const DEFAULT: u32 = 4;

    /// Which ends are said to be the device's.
    fn claims(self) -> Result<Ends<bool>> {
        match self.0 {
            Self::HOST_TO_HOST | Self::DEFAULT => Ok(Ends { to: false, from: false }),
            Self::HOST_TO_DEVICE => Ok(Ends { to: true, from: false }),
            Self::DEVICE_TO_HOST => Ok(Ends { to: false, from: true }),
            Self::DEVICE_TO_DEVICE => Ok(Ends { to: true, from: true }),
            _ => Err(Error::INVALID_DIRECTION),
        }
    }

    /// The same for a copy with ends that are always the device's, as arrays and symbols are.
    pub(crate) fn claims_with(self, on_device: Ends<bool>) -> Result<Ends<bool>> {
        let said = self.claims()?;
        let fits = self.0 == Self::DEFAULT || (said.to || !on_device.to) && (said.from || !on_device.from);
        require_or(fits, Error::INVALID_DIRECTION).map(|()| said)
    }
}

/// `cudaPitchedPtr`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct PitchedPointer {
    pub address: u64,
    pub pitch: u64,
    pub width: u64,
    pub height: u64,
}

#[derive(Clone, Copy)]
#[repr(C)]
struct VolumeEnd {
    array: u64,
    corner: [u64; 3],
    pointer: PitchedPointer,
}

/// `cudaMemcpy3DParms`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct VolumeCopy {
    from: VolumeEnd,
    to: VolumeEnd,
    extent: Extent,
    direction: Direction,
}

/// `cudaMemcpy3DPeerParms`.
#[derive(Clone, Copy)]
#[repr(C)]
struct PeerCopy {
    from: VolumeEnd,
    from_device: i32,
    to: VolumeEnd,
    to_device: i32,
    extent: Extent,
}

impl VolumeEnd {
    fn array(&self) -> Result<Option<ArrayLayout>> {
        require((self.array == 0) != (self.pointer.address == 0))?;
        (self.array != 0).then(|| Array::layout(self.array)).transpose()
    }

    fn region(&self, array: Option<ArrayLayout>, extent: Extent, on_device: bool) -> Result<Region> {
        let ([x, y, z], PitchedPointer { address, pitch, height, .. }) = (self.corner, self.pointer);
        if let Some(array) = array {
            return array.part([x.saturating_mul(array.element_bytes), y, z], extent);
        }
        require_or(extent.width <= pitch || extent.height <= 1 && extent.depth <= 1, Error::INVALID_PITCH)?;
        require_or(extent.height <= height || extent.depth <= 1, Error::INVALID_PITCH)?;
        Ok(Region::new(address, pitch, height, on_device).at(self.corner))
    }
}

impl VolumeCopy {
    pub(crate) fn describing(&Transfer { to, from, extent, .. }: &Transfer) -> Self {
        let end = |region: Region| {
            let (address, pitch, height) = (region.address, region.row_pitch, region.height());
            VolumeEnd {
                array: 0,
                corner: [0; 3],
                pointer: PitchedPointer { address, pitch, width: 0, height },
            }
        };
        let direction = Direction(match (from.on_device, to.on_device) {
            (false, false) => Direction::DEFAULT,
            (false, true) => Direction::HOST_TO_DEVICE,
            (true, false) => Direction::DEVICE_TO_HOST,
            (true, true) => Direction::DEVICE_TO_DEVICE,
        });
        Self { from: end(from), to: end(to), extent, direction }
    }

    /// The pointers' widths mean nothing to a copy, and a GPU's nodes forget them.
    pub(crate) fn without_widths(mut self) -> Self {
        (self.from.pointer.width, self.to.pointer.width) = (0, 0);
        self
    }

    pub(crate) fn transfer(&self) -> Result<Transfer> {
        if self.extent.bytes() == 0 {
            return line(0, 0, 0, self.direction);
        }
        let (to, from) = (self.to.array()?, self.from.array()?);
        let on_device = self.direction.claims_with(Ends { to: to.is_some(), from: from.is_some() })?;
        // With an array, the width counts its elements.
        let element_bytes = to.as_ref().or(from.as_ref()).map_or(1, |array| array.element_bytes);
        require(from.as_ref().is_none_or(|array| array.element_bytes == element_bytes))?;
        let extent = Extent { width: self.extent.width.saturating_mul(element_bytes), ..self.extent };
        Ok(Transfer::new(
            self.to.region(to, extent, on_device.to)?,
            self.from.region(from, extent, on_device.from)?,
            extent,
        ))
    }
}

impl PeerCopy {
    fn transfer(self) -> Result<Transfer> {
        let Self { from, from_device, to, to_device, extent } = self;
        VolumeCopy { from, to, extent, direction: between(to_device, from_device)? }.transfer()
    }
}

pub(super) fn export(table: &mut Table) {
    export_both! { table;
        "cudaMemcpy", "cudaMemcpyAsync" => |to, from, bytes, way| line(to, from, bytes, way)?;
        "cudaMemcpyPeer", "cudaMemcpyPeerAsync" => |to, to_device, from, from_device, bytes|
            line(to, from, bytes, between(to_device, from_device)?)?;
        "cudaMemcpyToSymbol", "cudaMemcpyToSymbolAsync" =>
            |symbol, from, bytes, offset, way| to_symbol(symbol, from, bytes, offset, way)?;
        "cudaMemcpyFromSymbol", "cudaMemcpyFromSymbolAsync" =>
            |to, symbol, bytes, offset, way| from_symbol(to, symbol, bytes, offset, way)?;
        "cudaMemcpy2D", "cudaMemcpy2DAsync" => |to, to_pitch, from, pitch, width, height, way|
            plane(Ends { to, from }, Ends { to: to_pitch, from: pitch }, Extent::plane(width, height), way)?;
        "cudaMemcpy3D", "cudaMemcpy3DAsync" => |copy: In<VolumeCopy>| copy.get()?.transfer()?;
        "cudaMemcpy3DPeer", "cudaMemcpy3DPeerAsync" => |copy: In<PeerCopy>| copy.get()?.transfer()?;
    }
}

fn between(to_device: i32, from_device: i32) -> Result<Direction> {
    device::check(to_device).and(device::check(from_device)).map(|()| Direction(Direction::DEVICE_TO_DEVICE))
}

pub(crate) fn line(to: u64, from: u64, bytes: u64, direction: Direction) -> Result<Transfer> {
    plane(Ends { to, from }, Ends { to: 0, from: 0 }, Extent::plane(bytes, 1), direction)
}

fn plane(address: Ends<u64>, pitch: Ends<u64>, extent: Extent, direction: Direction) -> Result<Transfer> {
    let on_device = direction.claims()?;
    require_or(extent.height <= 1 || extent.width <= pitch.to.min(pitch.from), Error::INVALID_PITCH)?;
    let to = Region::new(address.to, pitch.to, 0, on_device.to);
    Ok(Transfer::new(to, Region::new(address.from, pitch.from, 0, on_device.from), extent))
}

pub(crate) fn to_symbol(
    symbol: u64,
    from: u64,
    bytes: u64,
    offset: u64,
    direction: Direction,
) -> Result<Transfer> {
    let to = in_symbol(symbol, offset, bytes)?;
    direction.claims_with(Ends { to: true, from: false })?;
    line(to, from, bytes, direction)
}

pub(crate) fn from_symbol(
    to: u64,
    symbol: u64,
    bytes: u64,
    offset: u64,
    direction: Direction,
) -> Result<Transfer> {
    let from = in_symbol(symbol, offset, bytes)?;
    direction.claims_with(Ends { to: false, from: true })?;
    line(to, from, bytes, direction)
}

fn in_symbol(symbol: u64, offset: u64, bytes: u64) -> Result<u64> {
    let variable = modules::variable_of(symbol)?;
    require(offset.saturating_add(bytes) <= variable.size).map(|()| variable.address + offset)
}
