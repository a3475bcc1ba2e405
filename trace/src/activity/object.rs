//! What a record is about.

/// A process or one of its threads, or a device, a context or a stream: CUPTI's object kind and id in one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each field is the id of what it is named after")]
pub enum Object {
    /// Something that has no kind, or that isn't known.
    Unknown,
    /// A process.
    Process { process: u32 },
    /// A thread, by the operating system's id.
    Thread { process: u32, thread: u32 },
    /// A device.
    Device { device: u32 },
    /// A context.
    Context { device: u32, context: u32 },
    /// A stream.
    Stream { device: u32, context: u32, stream: u32 },
}

impl Object {
    /// The kind, as `CUpti_ActivityObjectKind` numbers it.
    pub fn kind(self) -> u32 {
        match self {
            Self::Unknown => 0,
            Self::Process { .. } => 1,
            Self::Thread { .. } => 2,
            Self::Device { .. } => 3,
            Self::Context { .. } => 4,
            Self::Stream { .. } => 5,
        }
    }

    /// The id, as `CUpti_ActivityObjectKindId` lays it out, with 0 for what doesn't apply.
    pub fn id(self) -> [u32; 3] {
        match self {
            Self::Unknown => [0; 3],
            Self::Process { process } => [process, 0, 0],
            Self::Thread { process, thread } => [process, thread, 0],
            Self::Device { device } => [device, 0, 0],
            Self::Context { device, context } => [device, context, 0],
            Self::Stream { device, context, stream } => [device, context, stream],
        }
    }

    /// The object that has this [`kind`](Self::kind) and [`id`](Self::id).
    pub fn from_parts(kind: u32, [first, second, third]: [u32; 3]) -> Self {
        match kind {
            1 => Self::Process { process: first },
            2 => Self::Thread { process: first, thread: second },
            3 => Self::Device { device: first },
            4 => Self::Context { device: first, context: second },
            5 => Self::Stream { device: first, context: second, stream: third },
            _ => Self::Unknown,
        }
    }
}
