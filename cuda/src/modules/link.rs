//! `cuLink*`. What it calls a cubin is linked PTX, which every loader here takes.

use std::ffi::{CString, c_char};

use parking_lot::Mutex;
use ptxemu_parser::image::{self, Unit};

use super::checks::{self, Refusal};
use super::images::Image;
use super::log::Log;
use crate::contexts::Context;
use crate::error::{Error, Result, require};
use crate::exports::Table;
use crate::ffi::{In, Out, Text};
use crate::objects::Handle;

/// Of the `CUjitInputType`s, the others below `NVVM` are told by their contents.
const PTX: u32 = 1;
const NVVM: u32 = 5;

struct Linker(Mutex<State>);

struct State {
    log: Log,
    units: Vec<Unit>,
    /// The program reads them in place until it destroys the linker.
    outputs: Vec<CString>,
}

// SAFETY: the log's buffers must stay valid as long as the linker does, and are written only under its lock.
unsafe impl Send for State {}

impl State {
    fn refuse(&self, code: Error, why: String) -> Error {
        self.log.write(&why);
        code.because(format!("linking failed: {why}"))
    }

    fn add(&mut self, kind: u32, image: impl FnOnce() -> Result<Image>) -> Result<()> {
        require(kind <= NVVM)?;
        if kind == NVVM {
            return Err(Error::unsupported("linking LTO IR"));
        }
        let Image { name, mut units } = image()?;
        units.retain(|unit| !unit.is_device_runtime());
        for unit in &mut units {
            let name = unit.name.get_or_insert_with(|| name.clone()).clone();
            check(unit).map_err(|Refusal { code, why }| self.refuse(code, format!("{name}: {why}")))?;
        }
        self.units.append(&mut units);
        Ok(())
    }

    fn complete(&mut self, to: Out<*const c_char>, size: Out<usize>) -> Result<()> {
        let text = ptxemu_parser::link::link(&self.units);
        let text = text.map_err(|error| self.refuse(Error::INVALID_SOURCE, error.to_string()))?;
        let output = CString::new(text).map_err(|_| Error::INVALID_PTX)?;
        to.set(output.as_ptr())?;
        size.set_if_given(output.as_bytes_with_nul().len());
        self.outputs.push(output);
        self.log.write("");
        Ok(())
    }
}

/// A GPU's driver compiles each input as it is added.
fn check(unit: &Unit) -> Result<(), Refusal> {
    checks::architecture(unit)?;
    checks::module(&ptxemu_parser::parse(&unit.ptx).map_err(|error| Refusal::invalid(error.to_string()))?)
}

pub(super) fn export(table: &mut Table) {
    table.add("cuLinkCreate_v2 cuLinkCreate", |count: u32, options, values, to: Out<Handle<Linker>>| {
        let (context, log) = (Context::current()?, Log::from_options(count, options, values)?);
        let state = State { log, units: Vec::new(), outputs: Vec::new() };
        to.fill(|| Ok(Handle::create(Some(&context), |_| Linker(Mutex::new(state))).0))
    });
    // The options for one input, which follow these parameters, steer a compiler that isn't there.
    table.add("cuLinkAddData_v2 cuLinkAddData", add_data);
    table.add("cuLinkAddFile_v2 cuLinkAddFile", |linker: Handle<Linker>, kind: u32, path: Text| {
        linker.get()?.0.lock().add(kind, || Image::in_file(path))
    });
    table.add("cuLinkComplete", |linker: Handle<Linker>, to, size| linker.get()?.0.lock().complete(to, size));
    table.add("cuLinkDestroy", |linker: Handle<Linker>| linker.remove().map(drop));
}

fn add_data(linker: Handle<Linker>, kind: u32, data: In<u8>, size: usize, name: Text) -> Result<()> {
    let (name, text) = (name.get().unwrap_or("an unnamed input").to_owned(), data.text());
    require(size != 0)?;
    // PTX ends at its NUL, whatever other size is given.
    let bytes = if kind == PTX { text.bytes()? } else { data.bytes(size)? };
    linker.get()?.0.lock().add(kind, || Image::of(name, image::extract(bytes)))
}
