//! Runs a few lines of PTX as the body of a kernel.

use std::sync::Arc;

use ptxemu::emulator::{Device, Error, Launch, Options, TensorMap};
use ptxemu::parser::ir::Type;
use ptxemu::trace::TraceGenerator;

/// `data` starts as 200 bytes that count up, and `map` sees them as 4 rows of 40, 48 apart, in boxes of 2 x 32. `tile`
/// starts at 0x400, and `bar` at 0x800. `first` holds in each block's thread 0, and `p` nowhere.
fn ptx(body: &str) -> String {
    format!(
        ".version 9.2 .target sm_100a .address_size 64
        .const[2] .b32 banked = 7;
        .entry test(.param .align 64 .b8 given[128], .param .u64 data_at) {{
            .shared .align 1024 .b8 tile[1024];
            .shared .b64 bar;
            .reg .b64 data, map, wide, state;
            .reg .b32 thread, a, b;
            .reg .pred first, p;
            ld.param.u64 data, [data_at];
            cvta.param.u64 map, given;
            mov.u32 a, tile; mov.u32 a, bar;
            mov.u32 thread, %tid.x;
            setp.eq.u32 first, thread, 0;
            mov.pred p, 0;
            {body}
        }}"
    )
}

/// Gives `data` as the kernel left it.
pub(crate) fn run(
    body: &str,
    launch: &Launch,
    options: Options,
    generators: &mut [&mut dyn TraceGenerator],
) -> Result<Vec<u8>, Error> {
    let mut device = Device::new(options);
    let data = device.allocate("data", 200)?;
    device.bytes_mut(data, 200)?.iter_mut().zip(0..).for_each(|(byte, nth)| *byte = nth);
    let map = TensorMap::builder(Type::U8, data, &[40, 4], &[48]).tiled(&[32, 2])?;
    let kernel = device.load(Arc::new(ptxemu::parser::parse(&ptx(body)).unwrap()))?.kernel("test").unwrap();
    let launch = launch.clone().argument(map.to_bytes()).argument(data.to_le_bytes());
    device.launch(&kernel, &launch, generators).result?;
    Ok(device.bytes(data, 200)?.to_vec())
}

/// One cluster of two blocks.
pub(crate) fn pair(threads: u32) -> Launch {
    let mut launch = Launch::new(2, threads);
    launch.cluster = Some(2.into());
    launch
}

pub(crate) const COMPLETES: &str = "mbarrier::complete_tx::bytes";
