//! Handles for textures and surfaces.

use super::Device;
use crate::Error;
use crate::texture::{Image, Sampler};

impl Device {
    /// Gives a handle for `tex`, `tld4` and `txq`. The image's memory stays the caller's.
    ///
    /// # Errors
    /// If the image's size, channels or levels aren't possible.
    pub fn create_texture(&mut self, image: Image, sampler: Sampler) -> Result<u64, Error> {
        self.textures.add_texture(image, sampler)
    }

    /// Gives a handle for `suld`, `sust`, `sured` and `suq`, which use the image's first level.
    ///
    /// # Errors
    /// If the image's size, channels or levels aren't possible, or if its layout is a buffer's.
    pub fn create_surface(&mut self, image: Image) -> Result<u64, Error> {
        self.textures.add_surface(image)
    }

    /// Ends a texture's handle. A kernel that uses it later faults.
    ///
    /// # Errors
    /// If no texture has that handle.
    pub fn destroy_texture(&mut self, handle: u64) -> Result<(), Error> {
        self.textures.remove_texture(handle)
    }

    /// Ends a surface's handle. A kernel that uses it later faults.
    ///
    /// # Errors
    /// If no surface has that handle.
    pub fn destroy_surface(&mut self, handle: u64) -> Result<(), Error> {
        self.textures.remove_surface(handle)
    }
}
