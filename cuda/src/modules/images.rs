//! From what a program hands over as code, to a parsed module.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use ptxemu_parser::image::{self, Unit};
use ptxemu_parser::{ir, link};

use super::checks::{self, Refusal};
use super::log::Log;
use crate::error::{Error, Result};
use crate::ffi::{In, Text};
use crate::tool::tool;

/// What nvcc puts round a fatbin: `__fatBinC_Wrapper_t`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Wrapper {
    magic: [u8; 4],
    version: u32,
    fatbin: In<u8>,
    /// After a device link, the fatbins that were linked, ended by a null. Only those have PTX.
    linked: In<In<u8>>,
}

impl Wrapper {
    const MAGIC: [u8; 4] = 0x4662_43b1u32.to_le_bytes();
    const LINKED: u32 = 2;

    /// No byte is read after one that differs, since a short text may end there.
    fn at(start: In<u8>) -> Option<Self> {
        let is_one = Self::MAGIC.iter().enumerate().all(|(nth, &byte)| start.nth(nth).get() == Ok(byte));
        is_one.then(|| start.cast().get().ok()).flatten()
    }
}

/// The PTX of one module, in one unit for each source file.
pub(super) struct Image {
    pub name: String,
    pub units: Vec<Unit>,
}

impl Image {
    pub(super) fn in_file(path: Text) -> Result<Self> {
        let path = Path::new(OsStr::from_bytes(path.bytes()?));
        let bytes = std::fs::read(path).map_err(|_| Error::FILE_NOT_FOUND)?;
        Self::of(path.display().to_string(), image::extract(&bytes))
    }

    pub(super) fn at(start: In<u8>) -> Result<Self> {
        static LOADED: AtomicU32 = AtomicU32::new(0);
        start.get()?;
        let units = match Wrapper::at(start) {
            Some(Wrapper { version: Wrapper::LINKED, linked, .. }) if !linked.is_null() => {
                let fatbins = (0..).map_while(|nth| linked.nth(nth).get().ok().filter(|it| !it.is_null()));
                let units: Vec<_> =
                    fatbins.flat_map(extract).flatten().filter(|it| !it.is_device_runtime()).collect();
                if units.is_empty() { Err(image::Error::OnlyMachineCode) } else { Ok(units) }
            }
            Some(wrapper) => extract(wrapper.fatbin),
            None => extract(start),
        };
        let source =
            units.as_ref().ok().and_then(|units| Path::new(units.first()?.name.as_ref()?).file_stem());
        let number = LOADED.fetch_add(1, Relaxed) + 1;
        let stem = source.map_or_else(|| format!("module-{number}"), |stem| stem.display().to_string());
        Self::of(format!("{stem}.ptx"), units)
    }

    pub(super) fn of(name: String, units: std::result::Result<Vec<Unit>, image::Error>) -> Result<Self> {
        let units = units.map_err(|error| {
            let lacks_ptx = matches!(error, image::Error::OnlyMachineCode | image::Error::OnlyLtoIr);
            let code = if lacks_ptx { Error::NO_BINARY_FOR_GPU } else { Error::INVALID_IMAGE };
            code.because(format!("a module can't be loaded: {error}"))
        })?;
        Ok(Self { name, units })
    }

    pub(super) fn parse(self, log: Log) -> Result<Arc<ir::Module>> {
        let Self { name, mut units } = self;
        units.retain(|unit| !unit.is_device_runtime());
        if units.iter().any(|unit| unit.ptx.contains("cudaCGGetIntrinsicHandle")) {
            units.push(Unit::new(Some("grid_sync.ptx".into()), include_str!("grid_sync.ptx").into()));
        }
        let refuse = |Refusal { code, why }| {
            log.write(&why);
            code.because(format!("{name} can't be loaded: {why}"))
        };
        units.iter().try_for_each(checks::architecture).map_err(refuse)?;
        let unlinked = |error: link::Error| refuse(Refusal::invalid(error.to_string()));
        let (ptx, undefined) = match &mut units[..] {
            // The tool tells syntax errors better. Linking is for finding what is called and never defined.
            [only] => {
                only.name.get_or_insert_with(|| name.clone());
                let calls_out = only.ptx.contains(".extern .func");
                let undefined = calls_out.then(|| link::link(std::slice::from_ref(only)).err()).flatten();
                (std::mem::take(&mut only.ptx), undefined)
            }
            _ => (link::link(&units).map_err(unlinked)?, None),
        };
        let module = tool().parse(&name, ptx).map_err(|why| {
            log.write(&why);
            Error::INVALID_PTX
        })?;
        undefined.map(unlinked).map_or(Ok(()), Err)?;
        checks::module(&module).map_err(refuse)?;
        log.write("");
        Ok(module)
    }
}

fn extract(start: In<u8>) -> std::result::Result<Vec<Unit>, image::Error> {
    let first = |count| start.bytes(count).unwrap_or_default();
    match image::length(first)? {
        Some(length) => image::extract(first(length)),
        None => image::extract(start.text().bytes().unwrap_or_default()),
    }
}
