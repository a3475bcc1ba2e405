//! Arrays and mipmapped arrays. Each level is a device allocation whose rows have no gaps.

use std::sync::Arc;

use super::formats::{DriverFormat, Format, RuntimeFormat};
use super::shapes::Shape;
use crate::contexts::Context;
use crate::copies::{ArrayLayout, Extent, Region};
use crate::error::{Error, Result, require};
use crate::exports::Table;
use crate::ffi::{In, Out};
use crate::objects::Handle;
use crate::{memory, thread};

pub(crate) struct Array {
    pub(super) format: Format,
    pub(super) shape: Shape,
    pub(super) address: u64,
    context: Handle<Context>,
    /// A level ends with its mipmapped array, and no sooner.
    is_level: bool,
}

pub(super) struct Mipmap {
    pub levels: Vec<Handle<Array>>,
}

/// `CUDA_ARRAY_DESCRIPTOR`.
#[derive(Clone, Copy)]
#[repr(C)]
struct PlaneDescriptor {
    width: u64,
    height: u64,
    format: DriverFormat,
}

/// `CUDA_ARRAY3D_DESCRIPTOR`.
#[derive(Clone, Copy)]
#[repr(C)]
struct VolumeDescriptor {
    extent: Extent,
    format: DriverFormat,
    flags: u32,
}

impl Array {
    fn create(context: &Context, format: Format, shape: Shape, is_level: bool) -> Result<Handle<Self>> {
        let bytes = shape.size().iter().product::<u64>() * format.bytes();
        let address = memory::allocate_on_device(context, bytes)?.address;
        Ok(Handle::create(Some(context), |_| Self {
            format,
            shape,
            address,
            context: context.handle,
            is_level,
        })
        .0)
    }

    fn get(handle: Handle<Self>) -> Result<Arc<Self>> {
        Context::current().and_then(|_| handle.get())
    }

    pub(super) fn pitch(&self) -> u64 {
        self.shape.extent.width * self.format.bytes()
    }

    /// The array with that handle, as an end of a copy.
    pub(crate) fn layout(handle: u64) -> Result<ArrayLayout> {
        let array = Self::get(Handle::from_bits(handle)).map_err(inside_a_structure)?;
        let ([_, height, depth], width) = (array.shape.size(), array.pitch());
        Ok(ArrayLayout {
            region: Region::new(array.address, width, height, true),
            extent: Extent { width, height, depth },
            element_bytes: array.format.bytes(),
        })
    }
}

/// The driver calls a bad handle an invalid value, if a copy or a resource names it.
pub(super) fn inside_a_structure(error: Error) -> Error {
    if thread::call().runtime { error } else { error.refined(Error::INVALID_HANDLE, Error::INVALID_VALUE) }
}

fn create_array(to: Out<Handle<Array>>, format: Result<Format>, extent: Extent, flags: u32) -> Result<()> {
    let context = Context::current()?;
    to.set(Handle::NULL)?;
    to.set(Array::create(&context, format?, Shape::new(extent, flags, false)?, false)?)
}

fn create_mipmap(
    to: Out<Handle<Mipmap>>,
    format: Result<Format>,
    extent: Extent,
    count: u32,
    flags: u32,
) -> Result<()> {
    let context = Context::current()?;
    to.set(Handle::NULL)?;
    let (format, shape, mut levels) = (format?, Shape::new(extent, flags, true)?, Vec::new());
    for level in 0..count.clamp(1, shape.most_levels()) {
        let made = Array::create(&context, format, shape.level(level), true);
        levels.push(made.inspect_err(|_| _ = free(&levels))?);
    }
    to.set(Handle::create(Some(&context), |_| Mipmap { levels }).0)
}

/// Work that is still queued may use them, so that runs first.
fn free(arrays: &[Handle<Array>]) -> Result<()> {
    arrays.iter().try_for_each(|handle| {
        handle.get()?.context.get()?.synchronise()?;
        handle.remove().map(|array| memory::remove(array.address))
    })
}

/// Runs `destroy`, unless the runtime was given a null handle.
fn unless_null<T>(handle: Handle<T>, destroy: impl FnOnce() -> Result<()>) -> Result<()> {
    Context::current()?;
    if handle.is_null() && thread::call().runtime { Ok(()) } else { destroy() }
}

pub(super) fn export(table: &mut Table) {
    table.add("cuArrayCreate_v2", |to, wanted: In<PlaneDescriptor>| {
        let PlaneDescriptor { width, height, format } = wanted.get()?;
        create_array(to, Format::of_driver(format), Extent { width, height, depth: 0 }, 0)
    });
    table.add("cuArray3DCreate_v2", |to, wanted: In<VolumeDescriptor>| {
        let VolumeDescriptor { extent, format, flags } = wanted.get()?;
        create_array(to, Format::of_driver(format), extent, flags)
    });
    table.add("cudaMallocArray", |to, format: In<RuntimeFormat>, width, height, flags| {
        create_array(to, format.get().and_then(Format::of_runtime), Extent { width, height, depth: 0 }, flags)
    });
    table.add("cudaMalloc3DArray", |to, format: In<RuntimeFormat>, extent, flags| {
        create_array(to, format.get().and_then(Format::of_runtime), extent, flags)
    });
    table.add("cuArrayDestroy cudaFreeArray", |array: Handle<Array>| {
        unless_null(array, || if array.get()?.is_level { Ok(()) } else { free(&[array]) })
    });

    table.add("cuArrayGetDescriptor_v2", |to: Out<PlaneDescriptor>, array| {
        let Array { format, shape: Shape { extent: Extent { width, height, .. }, .. }, .. } =
            *Array::get(array)?;
        to.set(PlaneDescriptor { width, height, format: format.for_driver() })
    });
    table.add("cuArray3DGetDescriptor_v2", |to: Out<VolumeDescriptor>, array| {
        let Array { format, shape: Shape { extent, flags, .. }, .. } = *Array::get(array)?;
        to.set(VolumeDescriptor { extent, format: format.for_driver(), flags })
    });
    table.add("cudaGetChannelDesc", |to: Out<RuntimeFormat>, array| {
        to.fill(|| Ok(Array::get(array)?.format.for_runtime()))
    });
    table.add(
        "cudaArrayGetInfo",
        |format: Out<RuntimeFormat>, extent: Out<Extent>, flags: Out<u32>, array| {
            let array = Array::get(array)?;
            format.set_if_given(array.format.for_runtime());
            extent.set_if_given(array.shape.extent);
            flags.set_if_given(array.shape.flags);
            Ok(())
        },
    );

    table.add("cuMipmappedArrayCreate", |to, wanted: In<VolumeDescriptor>, levels| {
        let VolumeDescriptor { extent, format, flags } = wanted.get()?;
        create_mipmap(to, Format::of_driver(format), extent, levels, flags)
    });
    table.add("cudaMallocMipmappedArray", |to, format: In<RuntimeFormat>, extent, levels, flags| {
        create_mipmap(to, format.get().and_then(Format::of_runtime), extent, levels, flags)
    });
    table.add(
        "cuMipmappedArrayGetLevel cudaGetMipmappedArrayLevel",
        |to: Out<Handle<Array>>, mipmap: Handle<Mipmap>, level: u32| {
            Context::current().and(require(!to.is_null()))?;
            to.set(*mipmap.get()?.levels.get(level as usize).ok_or(Error::INVALID_VALUE)?)
        },
    );
    table.add("cuMipmappedArrayDestroy cudaFreeMipmappedArray", |mipmap: Handle<Mipmap>| {
        unless_null(mipmap, || free(&mipmap.remove()?.levels))
    });
}
