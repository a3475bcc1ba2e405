//! The `.debug_str` section, which holds the names of inlined functions.

use rustc_hash::FxHashMap;

use crate::parser::ir::{DebugSymbol, Item, Module, SectionEntry};

const SECTION: &str = ".debug_str";

pub(super) struct Strings {
    bytes: Vec<u8>,
    labels: FxHashMap<String, usize>,
}

impl Strings {
    pub(super) fn of(module: &Module) -> Self {
        let mut strings = Self { bytes: Vec::new(), labels: [(SECTION.to_owned(), 0)].into_iter().collect() };
        let entries = module.items.iter().flat_map(|item| match item {
            Item::Section(section) if section.name == SECTION => &section.entries[..],
            _ => &[],
        });
        for entry in entries {
            match entry {
                SectionEntry::Label(label) => _ = strings.labels.insert(label.clone(), strings.bytes.len()),
                SectionEntry::Bytes(bytes) => strings.bytes.extend(bytes),
                _ => {}
            }
        }
        strings
    }

    pub(super) fn at(&self, symbol: &DebugSymbol) -> Option<String> {
        let start = self.labels.get(&symbol.name)?.checked_add_signed(symbol.offset as isize)?;
        let text = self.bytes.get(start..)?.split(|&byte| byte == 0).next()?;
        Some(String::from_utf8_lossy(text).into_owned())
    }
}
