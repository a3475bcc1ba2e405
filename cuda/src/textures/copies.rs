//! The copies that take arrays as parameters. Those that take a structure are with the other copies.

use super::Array;
use crate::copies::Timing::Synchronous;
use crate::copies::{Direction, Ends, Extent, Region, Transfer, export_both};
use crate::error::{Error, Result, require, require_or};
use crate::exports::Table;

/// An end of a copy.
#[derive(Clone, Copy)]
enum End {
    /// An array, then a byte of a row, and the row.
    Array(u64, u64, u64),
    /// An address and a pitch.
    Memory(u64, u64),
}

impl End {
    fn is_array(self) -> bool {
        matches!(self, Self::Array(..))
    }

    fn rows(self, extent: Extent, on_device: bool) -> Result<Region> {
        match self {
            Self::Array(array, _, _) if extent.width == 0 || extent.height == 0 => {
                Ok(Array::layout(array)?.region)
            }
            Self::Array(array, x, y) => Array::layout(array)?.part([x, y, 0], extent),
            Self::Memory(address, pitch) => {
                require_or(extent.height <= 1 || extent.width <= pitch, Error::INVALID_PITCH)?;
                Ok(Region::new(address, pitch, 0, on_device))
            }
        }
    }

    /// Bytes that run on from the end of one row into the next.
    fn run(self, bytes: u64, on_device: bool) -> Result<Region> {
        let Self::Array(array, x, y) = self else { return self.rows(Extent::plane(bytes, 1), on_device) };
        let layout = Array::layout(array)?;
        let (Extent { width, height, .. }, start) = (layout.extent, layout.region.at([x, y, 0]));
        require((start.address - layout.region.address).saturating_add(bytes) <= width * height)
            .map(|()| start)
    }
}

/// The driver's copies stay in an array's first row.
fn row(to: End, from: End, bytes: u64, on_device: bool) -> Result<Transfer> {
    let extent = Extent::plane(bytes, 1);
    Ok(Transfer::line(to.rows(extent, on_device)?, from.rows(extent, on_device)?, bytes))
}

fn plane(to: End, from: End, width: u64, height: u64, direction: Direction) -> Result<Transfer> {
    let on_device = direction.claims_with(Ends { to: to.is_array(), from: from.is_array() })?;
    let extent = Extent::plane(width, height);
    Ok(Transfer::new(to.rows(extent, on_device.to)?, from.rows(extent, on_device.from)?, extent))
}

fn run(to: End, from: End, bytes: u64, direction: Direction) -> Result<Transfer> {
    let on_device = direction.claims_with(Ends { to: to.is_array(), from: from.is_array() })?;
    Ok(Transfer::line(to.run(bytes, on_device.to)?, from.run(bytes, on_device.from)?, bytes))
}

pub(super) fn export(table: &mut Table) {
    use End::{Array, Memory};
    export_both! { table;
        "cuMemcpyHtoA_v2", "cuMemcpyHtoAAsync_v2" =>
            |to, x, from, bytes| row(Array(to, x, 0), Memory(from, 0), bytes, false)?;
        "cuMemcpyAtoH_v2", "cuMemcpyAtoHAsync_v2" =>
            |to, from, x, bytes| row(Memory(to, 0), Array(from, x, 0), bytes, false)?;
        "cudaMemcpy2DToArray", "cudaMemcpy2DToArrayAsync" => |to, x, y, from, pitch, width, height, way|
            plane(Array(to, x, y), Memory(from, pitch), width, height, way)?;
        "cudaMemcpy2DFromArray", "cudaMemcpy2DFromArrayAsync" => |to, pitch, from, x, y, width, height, way|
            plane(Memory(to, pitch), Array(from, x, y), width, height, way)?;
        "cudaMemcpyToArray", "cudaMemcpyToArrayAsync" =>
            |to, x, y, from, bytes, way| run(Array(to, x, y), Memory(from, 0), bytes, way)?;
        "cudaMemcpyFromArray", "cudaMemcpyFromArrayAsync" =>
            |to, from, x, y, bytes, way| run(Memory(to, 0), Array(from, x, y), bytes, way)?;
    }

    table.add("cuMemcpyDtoA_v2", |to, x, from, bytes| {
        row(Array(to, x, 0), Memory(from, 0), bytes, true)?.submit(Synchronous)
    });
    table.add("cuMemcpyAtoD_v2", |to, from, x, bytes| {
        row(Memory(to, 0), Array(from, x, 0), bytes, true)?.submit(Synchronous)
    });
    table.add("cuMemcpyAtoA_v2", |to, to_x, from, x, bytes| {
        row(Array(to, to_x, 0), Array(from, x, 0), bytes, true)?.submit(Synchronous)
    });
    table.add("cudaMemcpy2DArrayToArray", |to, to_x, to_y, from, x, y, width, height, way| {
        plane(Array(to, to_x, to_y), Array(from, x, y), width, height, way)?.submit(Synchronous)
    });
    table.add("cudaMemcpyArrayToArray", |to, to_x, to_y, from, x, y, bytes, way| {
        run(Array(to, to_x, to_y), Array(from, x, y), bytes, way)?.submit(Synchronous)
    });
}
