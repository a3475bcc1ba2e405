//! The types of `include/ptxemu_plugin.h`, which documents their fields. Plugins in Rust needn't use them.
#![allow(missing_docs)]

use std::ffi::{c_char, c_void};

use super::records::{Caller, Record};
use crate::sinks::register_uses;
use crate::{Access, Role, Space};

/// `PTXEMU_ABI`
pub const VERSION: u32 = 2;
/// The symbol that a plugin defines, which is an [`Entry`].
pub const ENTRY: &str = "ptxemu_plugin_entry";
pub const BEFORE: u32 = 1;
pub const AFTER: u32 = 2;
pub const REGISTER_VALUES: u32 = 1;

pub type Entry = unsafe extern "C" fn() -> *const Table;
pub type Text = *const c_char;
pub type State = *mut c_void;
pub type ReadRegister = unsafe extern "C" fn(*const Event, u32, u32, *mut [u64; 2]) -> u32;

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

/// The code of a space or an access, or 0 for none.
#[inline]
pub fn encode<T: PartialEq + Copy>(all: &[T], value: Option<T>) -> u32 {
    all.iter().position(|&each| Some(each) == value).map_or(0, |index| index as u32 + 1)
}

#[inline]
pub(super) fn decode<T: Copy>(all: &[T], code: u32) -> Option<T> {
    all.get((code as usize).checked_sub(1)?).copied()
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
