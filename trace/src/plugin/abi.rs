//! The types of `include/ptxemu_plugin.h`, which documents their fields, and says how they may grow.
#![allow(missing_docs)]

use std::ffi::{c_char, c_void};

use crate::activity::{CopyDirection, Style};
use crate::sinks::register_uses;
use crate::{Access, Lineage, Role, Space};

/// `PTXEMU_ABI`
pub const VERSION: u32 = 2;
/// The symbol that a plugin defines, which is an [`Entry`].
pub const ENTRY: &str = "ptxemu_plugin_entry";
pub const BEFORE: u32 = 1;
pub const AFTER: u32 = 2;
pub const REGISTER_VALUES: u32 = 1;

pub const LAUNCH: u32 = 1;
pub const COPY: u32 = 2;
pub const MEMSET: u32 = 3;
pub const MARKER: u32 = 4;
pub const NAME: u32 = 5;

pub const NAMED_OBJECT: u32 = 1;
pub const NAMED_EVENT: u32 = 2;
pub const NAMED_CATEGORY: u32 = 3;
pub const NAMED_RESOURCE: u32 = 4;
pub const NAMED_DESTROYED_RESOURCE: u32 = 5;

pub type Entry = unsafe extern "C" fn() -> *const Table;
pub type Text = *const c_char;
pub type State = *mut c_void;
pub type ReadRegister = unsafe extern "C" fn(*const Event, u32, u32, *mut [u64; 2]) -> u32;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Annotation {
    pub message: Text,
    pub domain: Text,
    pub category_name: Text,
    pub id: u64,
    pub payload: u64,
    pub payload_type: u32,
    pub style: u32,
    pub category: u32,
    pub has_color: u32,
    pub color: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Caller {
    pub ranges: *const Annotation,
    pub time: u64,
    pub range_count: u32,
    pub process: u32,
    pub thread: u32,
    pub context: u32,
    pub stream: u32,
    pub blocking: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Record {
    pub kind: u32,
    pub object_kind: u32,
    pub object_id: [u32; 3],
    pub process: u32,
    pub start: u64,
    pub end: u64,
    pub caller: Caller,
    pub annotation: Annotation,
    pub name: Text,
    pub domain: Text,
    pub id: u64,
    pub parent_grid_id: u64,
    pub warp_instructions: u64,
    pub thread_instructions: u64,
    pub bytes: u64,
    pub value: u64,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub subkind: u32,
    pub identifier_type: i32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Register {
    pub name: Text,
    pub id: u32,
    pub bits: u32,
    pub written: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Site {
    pub text: Text,
    pub opcode: Text,
    pub kind: Text,
    pub function: Text,
    pub source_file: Text,
    pub registers: *const Register,
    pub register_count: u32,
    pub pc: u32,
    pub ptx_line: u32,
    pub source_line: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Allocation {
    pub name: Text,
    pub address: u64,
    pub size: u64,
    pub space: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Launch {
    pub kernel: Text,
    pub ptx: Text,
    pub sites: *const Site,
    pub allocations: *const Allocation,
    pub code_id: u64,
    pub first_block: u64,
    pub blocks_run: u64,
    pub site_count: u32,
    pub allocation_count: u32,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub cluster: [u32; 3],
    pub shared_bytes: u32,
    pub grid_id: u64,
    pub parent_grid_id: u64,
    pub caller: Caller,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Transfer {
    pub address: u64,
    pub size: u32,
    pub lane: u32,
    pub space: u32,
    pub access: u32,
    pub role: u32,
    pub completes: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Event {
    pub addresses: *const u64,
    pub transfers: *const Transfer,
    pub read_register: Option<ReadRegister>,
    pub host: *const c_void,
    pub block: [u32; 3],
    pub warp: u32,
    pub pc: u32,
    pub present: u32,
    pub active: u32,
    pub taken: u32,
    pub fallthrough: u32,
    pub address_count: u32,
    pub transfer_count: u32,
    pub size: u32,
    pub space: u32,
    pub access: u32,
    pub depth: u32,
    pub paths: u32,
    pub split: u32,
    pub merged: u32,
}

/// `ptxemu_plugin`
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Table {
    pub abi: u32,
    pub create: Option<unsafe extern "C" fn(Text, *mut State) -> Text>,
    pub begin_launch: Option<unsafe extern "C" fn(State, *const Launch, *mut u32) -> Text>,
    pub subscribe: Option<unsafe extern "C" fn(State, *const Site, *mut u32) -> Text>,
    pub begin_block: Option<unsafe extern "C" fn(State, *const [u32; 3]) -> Text>,
    pub event: Option<unsafe extern "C" fn(State, *const Event) -> Text>,
    pub post_event: Option<unsafe extern "C" fn(State, *const Event) -> Text>,
    pub end_block: Option<unsafe extern "C" fn(State, *const [u32; 3]) -> Text>,
    pub end_launch: Option<unsafe extern "C" fn(State) -> Text>,
    pub fork: Option<unsafe extern "C" fn(State, *mut State) -> Text>,
    pub merge: Option<unsafe extern "C" fn(State, State) -> Text>,
    pub finish: Option<unsafe extern "C" fn(State, *mut Text) -> Text>,
    pub destroy: Option<unsafe extern "C" fn(State)>,
    pub record: Option<unsafe extern "C" fn(State, *const Record) -> Text>,
}

/// In the order of their codes, which start at 1.
pub const SPACES: [Space; 6] =
    [Space::Global, Space::Shared, Space::Local, Space::Const, Space::Param, Space::Generic];
pub const ACCESSES: [Access; 3] = [Access::Load, Access::Store, Access::Atomic];
pub const STYLES: [Style; 3] = [Style::Mark, Style::Push, Style::Start];
pub const DIRECTIONS: [CopyDirection; 4] = [
    CopyDirection::HostToHost,
    CopyDirection::HostToDevice,
    CopyDirection::DeviceToHost,
    CopyDirection::DeviceToDevice,
];

/// The code of a space or an access, or 0 for none.
#[inline]
pub fn encode<T: PartialEq + Copy>(all: &[T], value: Option<T>) -> u32 {
    all.iter().position(|&each| Some(each) == value).map_or(0, |index| index as u32 + 1)
}

#[inline]
pub(super) fn decode<T: Copy>(all: &[T], code: u32) -> Option<T> {
    all.get((code as usize).checked_sub(1)?).copied()
}

pub(super) fn lineage(grid_id: u64, parent_grid_id: u64) -> Lineage {
    Lineage::new(grid_id, (parent_grid_id != 0).then_some(parent_grid_id))
}

/// What [`Site::registers`] lists, in its order: each register, its bits, and whether it is written.
pub fn site_registers(
    site: &crate::Site<'_>,
) -> impl Iterator<Item = (ptxemu_parser::ir::Register, u32, bool)> + use<> {
    let operands = register_uses(site).into_iter().map(|each| (each.register, each.bits, each.written));
    operands.chain(site.instruction.guard.map(|guard| (guard.register, 1, false)))
}

/// Text as C takes it. A NUL inside becomes a replacement character.
pub fn c_string(text: &str) -> std::ffi::CString {
    std::ffi::CString::new(text.replace('\0', "\u{fffd}")).unwrap_or_default()
}

impl From<&crate::Transfer> for Transfer {
    fn from(&crate::Transfer { lane, space, access, address, size, role }: &crate::Transfer) -> Self {
        let (role, completes) = match role {
            Role::Data => (0, 0),
            Role::TensorMap => (1, 0),
            Role::Mbarrier { bytes } => (2, bytes),
        };
        let (space, access) = (encode(&SPACES, Some(space)), encode(&ACCESSES, Some(access)));
        Self { address, size, lane, space, access, role, completes }
    }
}

impl Transfer {
    pub(super) fn decode(&self) -> Option<crate::Transfer> {
        let (space, access) = (decode(&SPACES, self.space)?, decode(&ACCESSES, self.access)?);
        let role = *[Role::Data, Role::TensorMap, Role::Mbarrier { bytes: self.completes }]
            .get(self.role as usize)?;
        Some(crate::Transfer { lane: self.lane, space, access, address: self.address, size: self.size, role })
    }
}
