//! The `ptxemu` command.

fn main() {}
