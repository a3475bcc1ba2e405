//! mbarriers, asynchronous copies, tensor maps and hints: what launch files alone can't check.

mod events;
mod faults;
mod kernel;
mod operands;
mod results;
mod tensors;
