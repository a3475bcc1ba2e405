//! Texture and surface objects. The program holds the emulator's own handle, since kernels must understand it.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use ptxemu_emulator::Device;

use super::formats::Format;
use super::resources::{Resource, View};
use super::sampling::{RuntimeSampling, Sampling};
use crate::contexts::Context;
use crate::device;
use crate::error::{Error, Result, require};
use crate::exports::Table;
use crate::ffi::{In, Out};
use crate::objects::Handle;

/// By the emulator's handle. An object belongs to its context, and ends with that.
static OBJECTS: Mutex<BTreeMap<u64, Handle<Object>>> = Mutex::new(BTreeMap::new());

struct Object {
    id: u64,
    resource: Resource,
    /// A surface has none.
    texture: Option<(Sampling, View)>,
}

impl Object {
    fn create(
        resource: Resource,
        texture: Option<(Sampling, View)>,
        make: impl FnOnce(&mut Device) -> std::result::Result<u64, ptxemu_emulator::Error>,
    ) -> Result<u64> {
        let context = Context::current()?;
        let id = device::with(make).map_err(|error| Error::INVALID_VALUE.because(error.to_string()))?;
        let (handle, _) = Handle::create(Some(&context), |_| Self { id, resource, texture });
        OBJECTS.lock().insert(id, handle);
        Ok(id)
    }

    fn get<const TEXTURE: bool>(id: u64) -> Result<(Handle<Self>, Arc<Self>)> {
        Context::current()?;
        let handle = OBJECTS.lock().get(&id).copied().unwrap_or_default();
        let object = handle.get().ok().filter(|object| object.texture.is_some() == TEXTURE);
        Ok((handle, object.ok_or(Error::INVALID_VALUE)?))
    }

    fn texture(id: u64) -> Result<(Sampling, View, Format)> {
        let (_, object) = Self::get::<true>(id)?;
        let (sampling, view) = object.texture.ok_or(Error::INVALID_VALUE)?;
        Ok((sampling, view, object.resource.format))
    }
}

impl Drop for Object {
    fn drop(&mut self) {
        let (id, is_texture) = (self.id, self.texture.is_some());
        OBJECTS.lock().remove(&id);
        device::soon(move |device| {
            _ = if is_texture { device.destroy_texture(id) } else { device.destroy_surface(id) }
        });
    }
}

fn create_texture(
    to: Out<u64>,
    resource: In<u32>,
    sampling: impl FnOnce(Format) -> Result<Sampling>,
    view: In<View>,
) -> Result<()> {
    Context::current()?;
    to.fill(|| {
        let (resource, view) = (Resource::read(resource)?, view.get().ok());
        let sampling = sampling(resource.format)?;
        let (image, layout) = resource.image(view, |format| sampling.channel(format))?;
        let (sampler, texture) = (
            sampling.sampler(layout, resource.has_several_levels())?,
            (sampling, view.unwrap_or(View::NONE)),
        );
        Object::create(resource, Some(texture), |device| device.create_texture(image, sampler))
    })
}

fn create_surface(to: Out<u64>, resource: In<u32>) -> Result<()> {
    Context::current()?;
    to.fill(|| {
        let resource = Resource::read(resource)?;
        require(resource.is_array())?;
        let (image, _) = resource.image(None, |format| format.channel)?;
        Object::create(resource, None, |device| device.create_surface(image))
    })
}

/// Launches that are still queued may use it, so those run first. As on the GPU, an unknown handle is no error.
fn destroy<const TEXTURE: bool>(id: u64) -> Result<()> {
    let context = Context::current()?;
    let Ok((handle, _)) = Object::get::<TEXTURE>(id) else { return Ok(()) };
    context.synchronise()?;
    handle.remove().map(drop)
}

fn get_resource<const TEXTURE: bool>(to: Out<u32>, id: u64) -> Result<()> {
    Object::get::<TEXTURE>(id)?.1.resource.write(to)
}

pub(super) fn export(table: &mut Table) {
    table.add("cuTexObjectCreate", |to, resource, sampling: In<Sampling>, view| {
        create_texture(to, resource, |_| sampling.get(), view)
    });
    table.add("cudaCreateTextureObject", |to, resource, sampling: In<RuntimeSampling>, view| {
        let read = |format| Sampling::of_runtime(sampling.get().map_err(|_| Error::INVALID_HANDLE)?, format);
        create_texture(to, resource, read, view)
    });
    table.add("cuTexObjectDestroy cudaDestroyTextureObject", destroy::<true>);
    table.add("cuTexObjectGetResourceDesc cudaGetTextureObjectResourceDesc", get_resource::<true>);
    table.add("cuTexObjectGetTextureDesc", |to: Out<Sampling>, id| to.set(Object::texture(id)?.0));
    table.add("cudaGetTextureObjectTextureDesc", |to: Out<RuntimeSampling>, id| {
        let (sampling, _, format) = Object::texture(id)?;
        to.set(sampling.for_runtime(format))
    });
    table.add("cuTexObjectGetResourceViewDesc cudaGetTextureObjectResourceViewDesc", |to: Out<View>, id| {
        to.set(Object::texture(id)?.1)
    });

    table.add("cuSurfObjectCreate cudaCreateSurfaceObject", create_surface);
    table.add("cuSurfObjectDestroy cudaDestroySurfaceObject", destroy::<false>);
    table.add("cuSurfObjectGetResourceDesc cudaGetSurfaceObjectResourceDesc", get_resource::<false>);
}
