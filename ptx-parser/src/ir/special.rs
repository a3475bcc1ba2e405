//! The special registers.

use super::keyword::keywords;

keywords! {
    /// A predefined, read-only register.
    #[non_exhaustive]
    SpecialRegister {
        Tid = "tid", Ntid = "ntid", Ctaid = "ctaid", Nctaid = "nctaid", Laneid = "laneid", Warpid = "warpid",
        Nwarpid = "nwarpid", Smid = "smid", Nsmid = "nsmid", Gridid = "gridid",
        IsExplicitCluster = "is_explicit_cluster", Clusterid = "clusterid", Nclusterid = "nclusterid",
        ClusterCtaid = "cluster_ctaid", ClusterNctaid = "cluster_nctaid", ClusterCtarank = "cluster_ctarank",
        ClusterNctarank = "cluster_nctarank",
        LanemaskEq = "lanemask_eq", LanemaskLe = "lanemask_le", LanemaskLt = "lanemask_lt",
        LanemaskGe = "lanemask_ge", LanemaskGt = "lanemask_gt",
        Clock = "clock", ClockHi = "clock_hi", Clock64 = "clock64", Globaltimer = "globaltimer",
        GlobaltimerLo = "globaltimer_lo", GlobaltimerHi = "globaltimer_hi", Pm = "pm", Pm64 = "pm_64",
        Envreg = "envreg",
        ReservedSmemOffsetBegin = "reserved_smem_offset_begin",
        ReservedSmemOffsetEnd = "reserved_smem_offset_end",
        ReservedSmemOffsetCap = "reserved_smem_offset_cap", ReservedSmemOffset = "reserved_smem_offset",
        TotalSmemSize = "total_smem_size", AggrSmemSize = "aggr_smem_size",
        DynamicSmemSize = "dynamic_smem_size", CurrentGraphExec = "current_graph_exec",
    }
}

impl SpecialRegister {
    /// Whether it has the components `.x` to `.w`.
    pub fn is_vector(self) -> bool {
        use SpecialRegister::*;
        matches!(self, Tid | Ntid | Ctaid | Nctaid | Clusterid | Nclusterid | ClusterCtaid | ClusterNctaid)
    }

    /// For a numbered family: the text before the number, the text after it, and how many there are.
    pub(crate) fn numbering(self) -> Option<(&'static str, &'static str, u8)> {
        match self {
            Self::Envreg => Some(("envreg", "", 32)),
            Self::Pm => Some(("pm", "", 8)),
            Self::Pm64 => Some(("pm", "_64", 8)),
            Self::ReservedSmemOffset => Some(("reserved_smem_offset_", "", 2)),
            _ => None,
        }
    }

    /// The register that a name such as `%laneid` or `%envreg3` stands for, and its number if it has one.
    pub(crate) fn from_identifier(identifier: &str) -> Option<(Self, Option<u8>)> {
        let name = identifier.strip_prefix('%')?;
        if let Some(register) = Self::from_name(name) {
            return register.numbering().is_none().then_some((register, None));
        }
        Self::ALL.iter().find_map(|&register| {
            let (prefix, suffix, count) = register.numbering()?;
            let digits = name.strip_prefix(prefix)?.strip_suffix(suffix)?;
            let number: u8 = digits.parse().ok()?;
            (number < count && number.to_string() == digits).then_some((register, Some(number)))
        })
    }
}
