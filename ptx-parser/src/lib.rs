//! PTX text to a typed IR, and back.

pub mod ir;
