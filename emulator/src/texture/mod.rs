//! Textures and surfaces: images in a device's memory, which kernels reach through handles.
//!
//! ```
//! use ptxemu_emulator::Device;
//! use ptxemu_emulator::texture::{Channel, Filter, Image, Layout, Sampler};
//!
//! let mut device = Device::default();
//! let texels = device.allocate("texels", 64 * 48 * 4)?;
//! let image = Image::new(Layout::TwoD, [64, 48, 1], Channel::Unorm8, 4).level(texels, 64 * 4);
//! let mut sampler = Sampler::default();
//! sampler.filter = Filter::Linear;
//! let handle = device.create_texture(image, sampler)?; // An argument for a kernel.
//! device.destroy_texture(handle)?;
//! # Ok::<(), ptxemu_emulator::Error>(())
//! ```

mod blend;
mod channel;
mod cube;
mod detail;
mod image;
mod lookup;
mod objects;
mod sampler;
mod srgb;

pub use channel::Channel;
pub(crate) use channel::Texel;
pub(crate) use detail::Detail;
pub use image::{Image, Layout};
pub(crate) use lookup::{Lookup, Texture};
pub(crate) use objects::Objects;
pub use sampler::{AddressMode, Filter, Sampler};
