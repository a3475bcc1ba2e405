//! The memory that an object is made over, and views of it.

use std::sync::Arc;

use ptxemu_emulator::texture::{Channel, Image, Layout};

use super::arrays::{Array, Mipmap, inside_a_structure};
use super::formats::{DriverFormat, Format, RuntimeFormat};
use crate::copies::Extent;
use crate::error::{Error, Result, require};
use crate::ffi::{In, Out};
use crate::objects::Handle;
use crate::{device, thread};

const ARRAY: u32 = 0;
const MIPMAP: u32 = 1;
const LINEAR: u32 = 2;
const PITCHED: u32 = 3;

const ADDRESS_ALIGN: u64 = 512;
const PITCH_ALIGN: u64 = 32;
/// Where the driver's structure has its flags, in words.
const FLAGS_AT: usize = 34;

/// How `CUDA_RESOURCE_DESC` and `cudaResourceDesc` start. CUDA 12's runtime has nothing after this.
#[derive(Clone, Copy)]
#[repr(C)]
struct Descriptor<F> {
    kind: u32,
    place: u64,
    format: F,
    sizes: [u64; 3],
}

#[derive(Clone, Copy)]
pub(super) struct Resource {
    kind: u32,
    /// A handle or an address.
    place: u64,
    pub format: Format,
    /// The bytes of linear memory; or the width, height and pitch of pitched memory.
    sizes: [u64; 3],
}

/// How `CUDA_RESOURCE_VIEW_DESC` and `cudaResourceViewDesc` start.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct View {
    format: u32,
    extent: Extent,
    /// The first and the last.
    levels: [u32; 2],
    layers: [u32; 2],
}

impl View {
    pub(super) const NONE: Self =
        Self { format: 0, extent: Extent { width: 0, height: 0, depth: 0 }, levels: [0; 2], layers: [0; 2] };
}

impl Resource {
    pub(super) fn read(from: In<u32>) -> Result<Self> {
        if thread::call().runtime {
            return Self::new(from.cast::<Descriptor<RuntimeFormat>>().get()?, Format::of_runtime);
        }
        require(from.nth(FLAGS_AT).get()? == 0)?;
        Self::new(from.cast::<Descriptor<DriverFormat>>().get()?, Format::of_driver)
    }

    fn new<F>(descriptor: Descriptor<F>, read_format: fn(F) -> Result<Format>) -> Result<Self> {
        let Descriptor { kind, place, format, sizes } = descriptor;
        let format = match kind {
            ARRAY | MIPMAP => levels(kind, place)?[0].format,
            LINEAR | PITCHED => read_format(format)?,
            _ => return Err(Error::INVALID_VALUE),
        };
        Ok(Self { kind, place, format, sizes })
    }

    pub(super) fn write(self, to: Out<u32>) -> Result<()> {
        let Self { kind, place, format, sizes } = self;
        if thread::call().runtime {
            return to.cast().set(Descriptor { kind, place, format: format.for_runtime(), sizes });
        }
        to.nth(FLAGS_AT).set(0)?;
        to.cast().set(Descriptor { kind, place, format: format.for_driver(), sizes })
    }

    pub(super) fn is_array(&self) -> bool {
        self.kind == ARRAY
    }

    pub(super) fn has_several_levels(&self) -> bool {
        self.kind == MIPMAP && levels(self.kind, self.place).is_ok_and(|levels| levels.len() > 1)
    }

    /// Its image and the layout of that, with channels read as `read_as` says. Only arrays have views.
    pub(super) fn image(
        &self,
        view: Option<View>,
        read_as: impl Fn(Format) -> Channel,
    ) -> Result<(Image, Layout)> {
        let image = |layout, size: [u64; 3], format: Format| {
            Image::new(layout, size.map(|it| it as u32), read_as(format), format.channels as usize)
        };
        if matches!(self.kind, LINEAR | PITCHED) {
            let (layout, size, pitch) = self.plain_memory()?;
            return Ok((image(layout, size, self.format).level(self.place, pitch), layout));
        }
        let all = levels(self.kind, self.place)?;
        let (shape, mut format, mut arrays) = (all[0].shape, self.format, &all[..]);
        let (mut first_layer, mut layers) = (0, None);
        if let Some(View { format: code, extent, levels: [first, last], layers: [from, to] }) = view {
            format = Format::of_view(code)?;
            require(format.bytes() == self.format.bytes() && extent == shape.extent && first <= last)?;
            // A view may reach past the last level or layer.
            require((first as usize) < all.len())?;
            arrays = &all[first as usize..all.len().min(last as usize + 1)];
            if matches!(shape.layout, Layout::LayeredOneD | Layout::LayeredTwoD | Layout::LayeredCube) {
                let (from, end) = (u64::from(from), extent.depth.min(u64::from(to) + 1));
                require(from < end)?;
                (first_layer, layers) = (from, Some(end - from));
            }
        }
        let [width, height, depth] = arrays[0].shape.size();
        let empty = image(shape.layout, [width, height, layers.unwrap_or(depth)], format);
        let add = |image: Image, array: &Arc<Array>| {
            image.level(array.address + first_layer * array.shape.size()[1] * array.pitch(), array.pitch())
        };
        Ok((arrays.iter().fold(empty, add), shape.layout))
    }

    /// The layout, size and pitch. The GPU doesn't ask whether the memory is there.
    fn plain_memory(&self) -> Result<(Layout, [u64; 3], u64)> {
        require(self.place != 0 && self.place.is_multiple_of(ADDRESS_ALIGN))?;
        let [width, height, pitch] = self.sizes;
        if self.kind == LINEAR {
            let texels = width / self.format.bytes();
            return require(texels <= self.format.widest_buffer())
                .map(|()| (Layout::Buffer, [texels, 1, 1], 0));
        }
        let limit = |name| device::attribute(name) as u64;
        require(pitch.is_multiple_of(PITCH_ALIGN) && pitch <= limit("maximum_texture2d_linear_pitch"))?;
        require(width <= limit("maximum_texture2d_linear_width"))?;
        require(height <= limit("maximum_texture2d_linear_height"))?;
        Ok((Layout::TwoD, [width, height, 1], pitch))
    }
}

fn levels(kind: u32, handle: u64) -> Result<Vec<Arc<Array>>> {
    let levels = match kind {
        ARRAY => Handle::from_bits(handle).get().map(|array| vec![array]),
        _ => Handle::<Mipmap>::from_bits(handle)
            .get()
            .and_then(|it| it.levels.iter().map(|it| it.get()).collect()),
    };
    levels.map_err(inside_a_structure)
}
