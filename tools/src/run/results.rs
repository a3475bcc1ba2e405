//! What a run has produced: its buffers and its text.

use std::path::Path;

use super::Run;
use crate::fault::explain_finding;
use crate::launch_file::{Buffer, Home, Plan};
use crate::trace::checkers::Finding;
use crate::{Array, Error, Result};

impl Run {
    /// What a buffer or a symbol holds now.
    ///
    /// # Errors
    /// If the launch file has none of that name.
    pub fn buffer(&self, name: &str) -> Result<Array<'_>> {
        Ok(self.array(self.plan.buffers.find(name)?))
    }

    /// The name and the contents of each output.
    pub fn outputs(&self) -> impl ExactSizeIterator<Item = (&str, Array<'_>)> {
        self.plan.outputs.iter().map(|&index| (&*self.plan.buffers.list[index].name, self.array(index)))
    }

    /// Whether a buffer holds anything but what the launch file put there. A symbol that it didn't fill
    /// counts as changed, and a name that it doesn't have as unchanged.
    pub(crate) fn has_changed(&self, name: &str) -> bool {
        self.plan.buffers.get(name).is_some_and(|index| {
            let Buffer { contents, home, .. } = &self.plan.buffers.list[index];
            *home == Home::UnfilledSymbol || !contents.is_in(self.array(index).bytes())
        })
    }

    /// Saves each output as `NAME.npy` in `folder`, which is created if need be.
    ///
    /// # Errors
    /// If a file can't be written.
    pub fn save_outputs(&self, folder: impl AsRef<Path>) -> Result<()> {
        let folder = folder.as_ref();
        std::fs::create_dir_all(folder).map_err(|error| Error::writing(folder, error))?;
        self.outputs().try_for_each(|(name, array)| array.save(folder.join(format!("{name}.npy"))))
    }

    /// What a checker found in this run, pointed at its PTX and ready to be shown.
    pub fn explain(&self, finding: &Finding) -> Error {
        explain_finding(finding, &self.plan.modules)
    }

    /// All that the kernels have printed.
    pub fn printed(&self) -> &[u8] {
        &self.printed
    }

    pub(crate) fn breaches(&self) -> impl Iterator<Item = Error> {
        self.referee.breaches()
    }

    pub(crate) fn plan(&self) -> &Plan {
        &self.plan
    }

    pub(crate) fn array(&self, buffer: usize) -> Array<'_> {
        let contents = &self.plan.buffers.list[buffer].contents;
        let bytes = self.device.bytes(self.addresses[buffer], contents.size);
        Array::new(contents.ty, bytes.expect("a buffer lives as long as its run"))
    }
}

impl std::fmt::Debug for Run {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_map().entries(self.outputs().map(|(name, array)| (name, array.to_string()))).finish()
    }
}
