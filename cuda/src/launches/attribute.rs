//! The `CUlaunchAttributeID`s, which are the runtime's too, and their values.

pub(super) const IGNORE: u32 = 0;
const ACCESS_POLICY_WINDOW: u32 = 1;
pub(super) const COOPERATIVE: u32 = 2;
const SYNCHRONISATION_POLICY: u32 = 3;
pub(super) const CLUSTER: u32 = 4;
const CLUSTER_POLICY: u32 = 5;
pub(super) const EARLY_START: u32 = 6;
pub(super) const PROGRAMMATIC_EVENT: u32 = 7;
pub(crate) const PRIORITY: u32 = 8;
const SYNC_DOMAIN_MAP: u32 = 9;
const SYNC_DOMAIN: u32 = 10;
const PREFERRED_CLUSTER: u32 = 11;
pub(super) const COMPLETION_EVENT: u32 = 12;
pub(super) const DEVICE_UPDATABLE: u32 = 13;
const SHARED_CARVEOUT: u32 = 14;
pub(super) const LAST: u32 = 16;

pub(crate) const OF_STREAMS: [u32; 5] =
    [ACCESS_POLICY_WINDOW, SYNCHRONISATION_POLICY, PRIORITY, SYNC_DOMAIN_MAP, SYNC_DOMAIN];

pub(crate) const OF_NODES: [u32; 10] = [
    ACCESS_POLICY_WINDOW,
    COOPERATIVE,
    CLUSTER,
    CLUSTER_POLICY,
    PRIORITY,
    SYNC_DOMAIN_MAP,
    SYNC_DOMAIN,
    PREFERRED_CLUSTER,
    DEVICE_UPDATABLE,
    SHARED_CARVEOUT,
];

/// `CUlaunchAttribute`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Attribute {
    pub id: u32,
    pub value: AttributeValue,
}

/// `CUlaunchAttributeValue`.
#[derive(Clone, Copy)]
#[repr(C, align(8))]
pub(crate) struct AttributeValue([u32; 16]);

impl AttributeValue {
    pub(crate) fn of(first: u32) -> Self {
        Self(std::array::from_fn(|nth| if nth == 0 { first } else { 0 }))
    }

    pub(crate) fn default_of(id: u32) -> Self {
        const UNSET: u32 = !0;
        const REMOTE_IS_DOMAIN_1: u32 = 1 << 8;
        Self::of(match id {
            SYNCHRONISATION_POLICY => UNSET,
            SYNC_DOMAIN_MAP => REMOTE_IS_DOMAIN_1,
            _ => 0,
        })
    }

    pub(crate) fn words(&self) -> &[u32; 16] {
        &self.0
    }

    pub(super) fn pointer(&self) -> u64 {
        u64::from(self.0[0]) | u64::from(self.0[1]) << 32
    }
}
