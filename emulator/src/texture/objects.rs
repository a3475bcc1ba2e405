//! The textures and surfaces that a device has handles for.

use rustc_hash::FxHashMap;

use super::{Image, Layout, Sampler, Texture};
use crate::{Error, FaultKind};

#[derive(Debug)]
enum Object {
    Texture(Texture),
    Surface(Image),
}

/// No handle is given out twice, so a stale one is always caught.
#[derive(Debug, Default)]
pub(crate) struct Objects {
    live: FxHashMap<u64, Object>,
    last_handle: u64,
}

impl Objects {
    pub(crate) fn add_texture(&mut self, image: Image, sampler: Sampler) -> Result<u64, Error> {
        image.check().map_err(unusable)?;
        Ok(self.add(Object::Texture(Texture::new(image, sampler))))
    }

    pub(crate) fn add_surface(&mut self, image: Image) -> Result<u64, Error> {
        image.check().map_err(unusable)?;
        if image.layout == Layout::Buffer {
            return Err(unusable("a buffer can be a texture, but not a surface"));
        }
        Ok(self.add(Object::Surface(image)))
    }

    fn add(&mut self, object: Object) -> u64 {
        self.last_handle += 1;
        self.live.insert(self.last_handle, object);
        self.last_handle
    }

    pub(crate) fn remove_texture(&mut self, handle: u64) -> Result<(), Error> {
        self.texture(handle).map_err(|(_, why)| Error::Invalid(why))?;
        self.live.remove(&handle);
        Ok(())
    }

    pub(crate) fn remove_surface(&mut self, handle: u64) -> Result<(), Error> {
        self.surface(handle).map_err(|(_, why)| Error::Invalid(why))?;
        self.live.remove(&handle);
        Ok(())
    }

    pub(crate) fn texture(&self, handle: u64) -> Result<&Texture, (FaultKind, String)> {
        match self.live.get(&handle) {
            Some(Object::Texture(texture)) => Ok(texture),
            _ => Err(self.blame(handle, "texture")),
        }
    }

    pub(crate) fn surface(&self, handle: u64) -> Result<&Image, (FaultKind, String)> {
        match self.live.get(&handle) {
            Some(Object::Surface(image)) => Ok(image),
            _ => Err(self.blame(handle, "surface")),
        }
    }

    #[cold]
    fn blame(&self, handle: u64, wanted: &str) -> (FaultKind, String) {
        let (kind, why) = match self.live.get(&handle) {
            Some(Object::Texture(_)) => (FaultKind::OutOfBounds, "is that of a texture"),
            Some(Object::Surface(_)) => (FaultKind::OutOfBounds, "is that of a surface"),
            None if (1..=self.last_handle).contains(&handle) => (FaultKind::UseAfterFree, "was destroyed"),
            None => (FaultKind::OutOfBounds, "was never created"),
        };
        (kind, format!("the {wanted} handle {handle:#x} {why}"))
    }
}

fn unusable(why: &str) -> Error {
    Error::Invalid(format!("the image can't be used: {why}"))
}
