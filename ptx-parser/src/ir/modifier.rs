//! The dotted words after an opcode.

use super::keyword::keywords;
use super::{StateSpace, Type};

/// One dotted word after an opcode.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Modifier {
    /// `.f32`
    Type(Type),
    /// `.global`
    Space(StateSpace),
    /// `.rn`
    Rounding(Rounding),
    /// `.lt`. `.lo` and `.hi` are comparisons only in `set` and `setp`, and flags elsewhere.
    Comparison(Comparison),
    /// `.acquire`
    Order(MemoryOrder),
    /// `.gpu`. The `.cta` of `bar.cta` and the `.cluster` of `barrier.cluster` are scopes too.
    Scope(Scope),
    /// `.v4`
    Vector(u8),
    /// `.m16n8k16`
    Shape(Shape),
    /// The `[2]` of `ld.const[2]`, before PTX 2.2.
    Bank(u8),
    /// Any other word that PTX defines.
    Flag(Flag),
    /// A word that this parser doesn't know, without its dot.
    Unknown(Box<str>),
}

/// The sizes of a matrix instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    /// Rows of the result.
    pub m: u16,
    /// Columns of the result.
    pub n: u16,
    /// Terms in each dot product; 0 in a shape that has none, as `.m8n8`.
    pub k: u16,
}

keywords! {
    /// How a result is rounded; those that end in `i` round to a whole number.
    #[non_exhaustive]
    Rounding {
        Rn = "rn", Rna = "rna", Rz = "rz", Rm = "rm", Rp = "rp", Rs = "rs", Rni = "rni", Rzi = "rzi",
        Rmi = "rmi", Rpi = "rpi",
    }
}

keywords! {
    /// A relation between two numbers; those that end in `u` also hold for NaNs.
    #[non_exhaustive]
    Comparison {
        Eq = "eq", Ne = "ne", Lt = "lt", Le = "le", Gt = "gt", Ge = "ge", Lo = "lo", Ls = "ls", Hi = "hi",
        Hs = "hs", Equ = "equ", Neu = "neu", Ltu = "ltu", Leu = "leu", Gtu = "gtu", Geu = "geu", Num = "num",
        Nan = "nan",
    }
}

keywords! {
    /// How an access or a fence takes part in the memory model.
    #[non_exhaustive]
    MemoryOrder {
        Weak = "weak", Volatile = "volatile", Relaxed = "relaxed", Acquire = "acquire", Release = "release",
        AcqRel = "acq_rel", Sc = "sc",
    }
}

keywords! {
    /// The threads that an operation synchronises with.
    #[non_exhaustive]
    Scope {
        Cta = "cta", Cluster = "cluster", Gpu = "gpu", Sys = "sys",
    }
}

keywords! {
    /// A modifier that has no type of its own.
    #[non_exhaustive]
    Flag {
        Lo = "lo", Hi = "hi", Wide = "wide", Sat = "sat", Cc = "cc", Relu = "relu", Shiftamt = "shiftamt",
        Clamp = "clamp", Wrap = "wrap", L = "l", R = "r",
        Ftz = "ftz", Approx = "approx", Full = "full", NaN = "NaN", Xorsign = "xorsign", Abs = "abs",
        Oob = "oob", Satfinite = "satfinite", Pack = "pack", Noftz = "noftz",
        Finite = "finite", Infinite = "infinite", Number = "number", Notanumber = "notanumber",
        Normal = "normal", Subnormal = "subnormal",
        And = "and", Or = "or", Xor = "xor", Add = "add", Inc = "inc", Dec = "dec", Min = "min", Max = "max",
        Exch = "exch", Cas = "cas", Popc = "popc",
        F4e = "f4e", B4e = "b4e", Rc8 = "rc8", Ecl = "ecl", Ecr = "ecr", Rc16 = "rc16",
        Po = "po", Shr7 = "shr7", Shr15 = "shr15",
        Uni = "uni", Idx = "idx", Up = "up", Down = "down", Bfly = "bfly", All = "all", Any = "any",
        Ballot = "ballot", Sync = "sync", Aligned = "aligned", Warp = "warp", Arrive = "arrive",
        Wait = "wait", Red = "red", Gl = "gl",
        To = "to", Nc = "nc", Mmio = "mmio", Ca = "ca", Cg = "cg", Cs = "cs", Lu = "lu", Cv = "cv", Wb = "wb",
        Wt = "wt", Unified = "unified", L1 = "L1", L2 = "L2", Fractional = "fractional", Range = "range",
        Cvt = "cvt",
        L1EvictNormal = "L1::evict_normal", L1EvictUnchanged = "L1::evict_unchanged",
        L1EvictFirst = "L1::evict_first", L1EvictLast = "L1::evict_last", L1NoAllocate = "L1::no_allocate",
        L2EvictNormal = "L2::evict_normal", L2EvictUnchanged = "L2::evict_unchanged",
        L2EvictFirst = "L2::evict_first", L2EvictLast = "L2::evict_last", L2CacheHint = "L2::cache_hint",
        L2Prefetch64 = "L2::64B", L2Prefetch128 = "L2::128B", L2Prefetch256 = "L2::256B",
        Proxy = "proxy", Alias = "alias", Async = "async", Tensormap = "tensormap",
        TensormapGeneric = "tensormap::generic", AsyncGeneric = "async::generic",
        MbarrierInit = "mbarrier_init", SyncRestrictSharedCta = "sync_restrict::shared::cta",
        SyncRestrictSharedCluster = "sync_restrict::shared::cluster",
        Init = "init", Inval = "inval", ExpectTx = "expect_tx", CompleteTx = "complete_tx",
        ArriveDrop = "arrive_drop", NoComplete = "noComplete", TestWait = "test_wait", TryWait = "try_wait",
        Parity = "parity", PendingCount = "pending_count",
        Mbarrier = "mbarrier", Noinc = "noinc", CommitGroup = "commit_group", WaitGroup = "wait_group",
        WaitAll = "wait_all", Bulk = "bulk", BulkGroup = "bulk_group", Read = "read", Reduce = "reduce",
        Prefetch = "prefetch", MbarrierCompleteTxBytes = "mbarrier::complete_tx::bytes",
        MulticastCluster = "multicast::cluster",
        Tensor = "tensor", Dim1 = "1d", Dim2 = "2d", Dim3 = "3d", Dim4 = "4d", Dim5 = "5d", Tile = "tile",
        Im2col = "im2col", Im2colNoOffs = "im2col_no_offs",
        Replace = "replace", CpFenceproxy = "cp_fenceproxy", GlobalAddress = "global_address", Rank = "rank",
        BoxDim = "box_dim", GlobalDim = "global_dim", GlobalStride = "global_stride",
        ElementStride = "element_stride", Elemtype = "elemtype", InterleaveLayout = "interleave_layout",
        SwizzleMode = "swizzle_mode", SwizzleAtomicity = "swizzle_atomicity", FillMode = "fill_mode",
        Load = "load", Store = "store", Mma = "mma", A = "a", B = "b", C = "c", D = "d", Row = "row",
        Col = "col", Sp = "sp", SpOrderedMetadata = "sp::ordered_metadata", X1 = "x1", X2 = "x2", X4 = "x4",
        Trans = "trans", MmaAsync = "mma_async", Fence = "fence",
        LaunchDependents = "launch_dependents", Mask = "mask",
        LdReduce = "ld_reduce", St = "st", AccF32 = "acc::f32", AccF16 = "acc::f16",
        ScaledN2Ue8m0 = "scaled::n2::ue8m0", IgnoreOob = "ignore_oob", CpMask = "cp_mask",
        CtaGroup1 = "cta_group::1", CtaGroup2 = "cta_group::2", TileGather4 = "tile::gather4",
        TileScatter4 = "tile::scatter4", Im2colW = "im2col::w", Im2colW128 = "im2col::w::128",
        Base = "base", Level = "level", Grad = "grad", A1d = "a1d", A2d = "a2d", Cube = "cube",
        Acube = "acube", Dim2Ms = "2dms", A2dms = "a2dms", G = "g", P = "p", Trap = "trap", Zero = "zero",
        Width = "width", Height = "height", Depth = "depth", ChannelDataType = "channel_data_type",
        ChannelOrder = "channel_order", NormalizedCoords = "normalized_coords",
        ForceUnnormalizedCoords = "force_unnormalized_coords", ArraySize = "array_size",
        NumMipmapLevels = "num_mipmap_levels", NumSamples = "num_samples", FilterMode = "filter_mode",
        AddrMode0 = "addr_mode_0", AddrMode1 = "addr_mode_1", AddrMode2 = "addr_mode_2",
        MemoryLayout = "memory_layout",
        TryCancel = "try_cancel", QueryCancel = "query_cancel", IsCanceled = "is_canceled",
        MulticastClusterAll = "multicast::cluster::all", GetFirstCtaid = "get_first_ctaid",
        GetFirstCtaidX = "get_first_ctaid::x", GetFirstCtaidY = "get_first_ctaid::y",
        GetFirstCtaidZ = "get_first_ctaid::z",
        KindF16 = "kind::f16", KindTf32 = "kind::tf32", KindI8 = "kind::i8", KindF8f6f4 = "kind::f8f6f4",
        KindMxf4 = "kind::mxf4", KindMxf4nvf4 = "kind::mxf4nvf4", KindMxf8f6f4 = "kind::mxf8f6f4",
        BlockScale = "block_scale", Block16 = "block16", Block32 = "block32", ScaleVec1X = "scale_vec::1X",
        ScaleVec2X = "scale_vec::2X", ScaleVec4X = "scale_vec::4X", B8x16 = "b8x16", B6x16P32 = "b6x16_p32",
        B4x16P64 = "b4x16_p64",
        Alloc = "alloc", Dealloc = "dealloc", RelinquishAllocPermit = "relinquish_alloc_permit", Ld = "ld",
        Cp = "cp", Shift = "shift", Ashift = "ashift", Commit = "commit", Ws = "ws", X8 = "x8", X16 = "x16",
        X32 = "x32", X64 = "x64", X128 = "x128", Data16x64b = "16x64b", Data16x128b = "16x128b",
        Data16x256b = "16x256b", Data32x32b = "32x32b", Data16x32bx2 = "16x32bx2", Data128x256b = "128x256b",
        Data4x256b = "4x256b", Data128x128b = "128x128b", Data64x128b = "64x128b", Data32x128b = "32x128b",
        Pack16b = "pack::16b", Unpack16b = "unpack::16b", WaitLd = "wait::ld", WaitSt = "wait::st",
        Warpx2Pairs02And13 = "warpx2::02_13", Warpx2Pairs01And23 = "warpx2::01_23", Warpx4 = "warpx4",
        FenceBeforeThreadSync = "fence::before_thread_sync",
        FenceAfterThreadSync = "fence::after_thread_sync", MbarrierArriveOne = "mbarrier::arrive::one",
        CollectorAFill = "collector::a::fill", CollectorAUse = "collector::a::use",
        CollectorALastuse = "collector::a::lastuse", CollectorADiscard = "collector::a::discard",
        CollectorB0Fill = "collector::b0::fill", CollectorB0Use = "collector::b0::use",
        CollectorB0Lastuse = "collector::b0::lastuse", CollectorB0Discard = "collector::b0::discard",
        CollectorB1Fill = "collector::b1::fill", CollectorB1Use = "collector::b1::use",
        CollectorB1Lastuse = "collector::b1::lastuse", CollectorB1Discard = "collector::b1::discard",
        CollectorB2Fill = "collector::b2::fill", CollectorB2Use = "collector::b2::use",
        CollectorB2Lastuse = "collector::b2::lastuse", CollectorB2Discard = "collector::b2::discard",
        CollectorB3Fill = "collector::b3::fill", CollectorB3Use = "collector::b3::use",
        CollectorB3Lastuse = "collector::b3::lastuse", CollectorB3Discard = "collector::b3::discard",
    }
}
