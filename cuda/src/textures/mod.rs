//! Arrays, and the texture and surface objects that kernels reach them by.

mod arrays;
mod copies;
mod formats;
mod objects;
mod resources;
mod sampling;
mod shapes;

pub(crate) use arrays::Array;

use crate::exports::Table;

pub(crate) fn export(table: &mut Table) {
    formats::export(table);
    arrays::export(table);
    copies::export(table);
    objects::export(table);
}
