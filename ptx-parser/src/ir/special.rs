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
