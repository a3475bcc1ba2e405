//! `--capture`: a launch as a folder that `ptxemu run` replays.
//!
//! The launch file is whole before the launch begins, since one that hangs or crashes is the most worth having.
//! Expectations are added once it has finished.

mod arguments;
mod memory;
mod summary;

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use super::process::Process;
use super::records::Captured;
use crate::emulator::{Device, Kernel, Launch};
use crate::launch_file::quoted;
use crate::parser::ir::{Opcode, Operand, Symbol};
use crate::ptx::spellings;
use crate::trace::{Dim3, KernelCode};
use crate::{AtomicFile, Error, Result};
use memory::Memory;
pub(super) use summary::summary;

const LAUNCH_FILE: &str = "launch.toml";
const MODULE: &str = "module.ptx";
const PRINTED: &str = "stdout.txt";
/// Of a kernel's name, in its folder's.
const MAX_NAME_CHARS: usize = 60;

/// A launch whose inputs have been saved.
pub(super) struct Capture {
    folder: PathBuf,
    /// The launch file's top-level keys, which must come before its tables.
    keys: String,
    tables: String,
    memory: Memory,
    pub(super) printed: Vec<u8>,
}

/// Makes the folder. It mustn't hold captures, since those of two runs would be mixed.
pub(super) fn prepare(folder: &Path) -> Result<()> {
    let entries = fs::create_dir_all(folder).and_then(|()| fs::read_dir(folder));
    let is_capture = |entry: &fs::DirEntry| {
        entry.file_name().as_encoded_bytes()[0].is_ascii_digit() && entry.path().join(LAUNCH_FILE).exists()
    };
    if entries.map_err(|error| Error::writing(folder, error))?.flatten().any(|entry| is_capture(&entry)) {
        let error = Error::new(format!("{} holds captures already", folder.display()));
        return Err(error.help("remove them, or name another folder"));
    }
    AtomicFile::create(folder.join(LAUNCH_FILE))
        .map(drop)
        .map_err(|_| Error::writing(folder, "no file can be made there"))
}

impl Capture {
    /// `None` if no capture is asked for, or no more.
    pub(super) fn begin(
        process: &Process,
        device: &Device,
        kernel: &Kernel,
        launch: &Launch,
    ) -> Result<Option<Self>> {
        let (Some(all), Some(writer)) = (&process.args.capture, &process.writer) else { return Ok(None) };
        let Some(ptx) = process.module_with(kernel.code()) else { return Ok(None) };
        let (number, name) = (writer.take_number("captures")?, &kernel.function().name);
        if process.args.capture_limit.is_some_and(|limit| number > limit) {
            return Ok(None);
        }
        let own = folder_name(number, name);
        let folder = process.folder.join(all).join(&own);
        fs::create_dir_all(&folder).map_err(|error| Error::writing(&folder, error))?;

        let mut memory = Memory::of_variables(kernel);
        let parameters =
            kernel.function().parameters.iter().map(|&id| &ptx.module()[id]).zip(&launch.arguments);
        let write = |(nth, (parameter, bytes)): (usize, (_, &Vec<u8>))| {
            arguments::write(nth, parameter, bytes, device, &mut memory)
        };
        let arguments: Vec<_> = parameters.enumerate().map(write).collect();
        let obstacles: Vec<_> =
            memory.obstacles(device).into_iter().chain(uses_textures(kernel.code())).collect();

        let warnings: String =
            obstacles.iter().map(|why| format!("# This may not replay: {why}.\n")).collect();
        let keys = format!("{warnings}format = 1\nmodule = {}\n", quoted(MODULE));
        let tables = memory.save(device, &folder)? + &launch_table(name, launch, &arguments);
        let capture = Self { folder, keys, tables, memory, printed: Vec::new() };
        capture.write(MODULE, &[ptx.text().as_bytes()])?;
        capture.write(LAUNCH_FILE, &[capture.keys.as_bytes(), capture.tables.as_bytes()])?;
        process.append(&Captured { kernel: name.clone(), folder: own, obstacles });
        Ok(Some(capture))
    }

    /// Has the launch file expect what the launch has printed and changed.
    pub(super) fn expect_results(mut self, device: &Device) -> Result<()> {
        if !self.printed.is_empty() {
            self.write(PRINTED, &[&self.printed])?;
            _ = writeln!(self.keys, "expect_stdout = {}", quoted(PRINTED));
        }
        let expectations = self.memory.save_changes(device, &self.folder)?;
        self.write(LAUNCH_FILE, &[&self.keys, &self.tables, &expectations].map(String::as_bytes))
    }

    fn write(&self, name: &str, parts: &[&[u8]]) -> Result<()> {
        AtomicFile::create(self.folder.join(name))?.finish_with(parts)
    }
}

fn folder_name(number: u64, kernel: &str) -> String {
    let [.., plain] = spellings(kernel);
    let plain = plain.chars().filter(|&each| each.is_ascii_alphanumeric() || each == '_');
    format!("{number:04}-{}", plain.take(MAX_NAME_CHARS).collect::<String>())
}

fn launch_table(kernel: &str, launch: &Launch, arguments: &[String]) -> String {
    let sizes = |sizes: Dim3| format!("{:?}", <[u32; 3]>::from(sizes));
    let keys = [
        ("kernel", Some(quoted(kernel))),
        ("grid", Some(sizes(launch.grid))),
        ("block", Some(sizes(launch.block))),
        ("cluster", launch.cluster.map(sizes)),
        ("shared", (launch.shared_bytes > 0).then(|| launch.shared_bytes.to_string())),
        ("cooperative", launch.cooperative.then(|| "true".to_owned())),
        ("args", Some(format!("[{}]", arguments.join(", ")))),
    ];
    let lines = keys.into_iter().filter_map(|(key, value)| Some(format!("{key} = {}\n", value?)));
    format!("\n[[launch]]\n{}", lines.collect::<String>())
}

fn uses_textures(code: &KernelCode) -> Option<String> {
    use Opcode::*;
    let uses = code
        .sites()
        .any(|site| matches!(site.instruction.opcode(), Some(Tex | Tld4 | Txq | Suld | Sust | Sured | Suq)));
    uses.then(|| "it uses textures or surfaces, which a launch file can't describe".to_owned())
}

/// Whether it calls the device runtime's `cudaLaunchDevice`, by any of its names.
pub(super) fn may_have_children(code: &KernelCode) -> bool {
    code.sites().flat_map(|site| &site.instruction.operands).any(|operand| {
        matches!(operand, Operand::Symbol(Symbol::Function(id), _) if code.module()[*id].name.contains("LaunchDevice"))
    })
}
