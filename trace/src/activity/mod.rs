//! What the host asks of a device, and what it says about that.

/// The host's side of a launch, a copy or a memset.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Caller {
    /// The operating system's id of the thread that asked.
    pub thread: u32,
    /// The context's id.
    pub context: u32,
    /// The stream's id.
    pub stream: u32,
    /// Whether the thread waits for the work to end.
    pub blocking: bool,
}
