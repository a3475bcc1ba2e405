//! The matrix instructions: what recorded results can't check.

mod events;
mod faults;
mod lanes;

use std::sync::Arc;

use ptxemu::emulator::{Device, Error, Launch, Options};
use ptxemu::trace::TraceGenerator;

const MMA: &str = "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32";
const WGMMA: &str = "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {d0, d1, d2, d3}";

/// Runs one block, and gives each thread's `d0`.
///
/// `data` has 4 KiB, and so has `tile`, at 0x400. `row` is the address of the thread's 16 bytes of it, and `start`
/// a descriptor whose tiles are all its first 128 bytes. `ones` is a pair of `f16`.
fn run(
    body: &str,
    threads: u32,
    options: Options,
    generators: &mut [&mut dyn TraceGenerator],
) -> Result<Vec<f32>, Error> {
    let ptx = format!(
        ".version 9.0 .target sm_90a .address_size 64
        .entry test(.param .u64 data_at) {{
            .shared .align 1024 .b8 tile[4096];
            .local .align 16 .b8 stack[1024];
            .reg .b64 data, start, wide;
            .reg .b32 thread, warp, row, ones, r, d<8>;
            .reg .pred p;
            ld.param.u64 data, [data_at];
            mov.u32 thread, %tid.x; shr.u32 warp, thread, 5;
            mov.u32 row, tile; mad.lo.u32 row, thread, 16, row;
            mov.b64 start, 0x40; mov.b32 ones, 0x3c003c00;
            {body}
            mad.wide.u32 wide, thread, 4, data; st.global.b32 [wide], d0;
        }}"
    );
    let mut device = Device::new(options);
    let data = device.allocate("data", 4096)?;
    let kernel = device.load(Arc::new(ptxemu::parser::parse(&ptx).unwrap()))?.kernel("test").unwrap();
    device.launch(&kernel, &Launch::new(1, threads).argument(data.to_le_bytes()), generators).result?;
    let words = device.bytes(data, 4096)?.as_chunks().0;
    Ok(words[..threads as usize].iter().copied().map(f32::from_le_bytes).collect())
}

/// With every fast path, and with none.
fn both_ways() -> [Options; 2] {
    let mut plain = Options::default();
    (plain.fast_paths, plain.simd, plain.gangs) = (false, false, false);
    [Options::default(), plain]
}
