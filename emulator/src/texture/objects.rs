//! The textures and surfaces that a device has handles for.

use rustc_hash::FxHashMap;

use super::{Image, Sampler, Texture};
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
    pub(crate) fn add(&mut self, image: Image, sampler: Option<Sampler>) -> Result<u64, Error> {
        image.check().map_err(|why| Error::Invalid(format!("the image can't be used: {why}")))?;
        let object = match sampler {
            Some(sampler) => Object::Texture(Texture::new(image, sampler)),
            None => Object::Surface(image),
        };
        self.last_handle += 1;
        self.live.insert(self.last_handle, object);
        Ok(self.last_handle)
    }

    pub(crate) fn remove(&mut self, handle: u64, is_surface: bool) -> Result<(), Error> {
        let missing = if is_surface { self.surface(handle).err() } else { self.texture(handle).err() };
        if let Some((_, why)) = missing {
            return Err(Error::Invalid(why));
        }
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
