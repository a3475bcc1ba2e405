//! `--capture`: a launch as a folder that `ptxemu run` replays.
//!
//! The launch file is whole before the launch begins, since one that hangs or crashes is the most worth having.
//! Expectations are added once it has finished.

mod arguments;
mod memory;

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use super::process::Process;
use super::records::Captured;
use super::spool::Spool;
use crate::emulator::{Device, Kernel, Launch};
use crate::launch_file::quoted;
use crate::names::counted;
use crate::parser::ir::{Opcode, Operand, Symbol};
use crate::ptx::spellings;
use crate::trace::{Dim3, KernelCode};
use crate::{AtomicFile, Error, ErrorKind, Ptx, Result, demangle};
use memory::Memory;

const LAUNCH_FILE: &str = "launch.toml";
const MODULE: &str = "module.ptx";
const PRINTED: &str = "stdout.txt";
/// Of a kernel's name, in its folder's.
const MAX_NAME_CHARS: usize = 60;

/// A launch whose inputs have been saved.
pub(super) struct Capture {
    folder: PathBuf,
    /// The launch file's top-level keys, and its tables.
    text: [String; 2],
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
        ptx: &Ptx,
        kernel: &Kernel,
        launch: &Launch,
    ) -> Result<Option<Self>> {
        let (Some(all), Some(writer)) = (&process.args.capture, &process.writer) else { return Ok(None) };
        let (number, name) = (writer.take_number("captures")?, &kernel.function().name);
        if process.args.capture_limit.is_some_and(|limit| number > limit) {
            return Ok(None);
        }
        let [.., plain] = spellings(name);
        let plain: String = plain
            .chars()
            .filter(|&each| each.is_ascii_alphanumeric() || each == '_')
            .take(MAX_NAME_CHARS)
            .collect();
        let own = format!("{number:04}-{plain}");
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
        let top = format!("{warnings}format = 1\nmodule = {}\n", quoted(MODULE));
        let tables = memory.save(device, &folder)? + &launch_table(name, launch, &arguments);
        let capture = Self { folder, text: [top, tables], memory, printed: Vec::new() };
        capture.write(MODULE, &[ptx.text().as_bytes()])?;
        capture.write(LAUNCH_FILE, &capture.text.each_ref().map(String::as_bytes))?;
        process.append(&Captured { kernel: name.clone(), folder: own, obstacles });
        Ok(Some(capture))
    }

    /// Has the launch file expect what the launch has printed and changed.
    pub(super) fn expect_results(self, device: &Device) -> Result<()> {
        let [mut top, tables] = self.text.clone();
        if !self.printed.is_empty() {
            self.write(PRINTED, &[&self.printed])?;
            _ = writeln!(top, "expect_stdout = {}", quoted(PRINTED));
        }
        let expectations = self.memory.save_changes(device, &self.folder)?;
        self.write(LAUNCH_FILE, &[&top, &tables, &expectations].map(String::as_bytes))
    }

    fn write(&self, name: &str, parts: &[&[u8]]) -> Result<()> {
        AtomicFile::create(self.folder.join(name))?.finish_with(parts)
    }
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

/// How many launches were saved, and a note for each kernel that may not replay.
pub(super) fn summary(spool: &Spool, all: &Path) -> Result<(String, Vec<Error>)> {
    let (mut count, mut doubtful) = (0, BTreeMap::new());
    spool.each(|_, Captured { kernel, folder, obstacles }| {
        count += 1;
        if !obstacles.is_empty() {
            doubtful.entry(kernel).or_insert((folder, obstacles, 0)).2 += 1;
        }
    })?;
    let note = |(kernel, (first, obstacles, count)): (String, (String, Vec<String>, usize))| {
        let message =
            format!("{} of {} may be impossible to replay", counted(count, "capture"), demangle(&kernel));
        let error = obstacles.into_iter().fold(Error::new(message).of_kind(ErrorKind::Note), Error::note);
        error.note(format!("the first is {}", all.join(first).display()))
    };
    Ok((
        format!("launches captured in {}: {count}\n", all.display()),
        doubtful.into_iter().map(note).collect(),
    ))
}
