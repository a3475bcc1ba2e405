//! Bounds on metrics.

use ptxemu::LaunchFile;

use crate::{module, run};

/// 32 lanes load words that are 8 bytes apart: one request of 8 sectors, where 4 would do.
const STRIDED: &str = "
    .entry strided(.param .u64 data) {
        .reg .u64 address; .reg .u32 word;
        ld.param.u64 address, [data];
        mov.u32 word, %tid.x;
        mad.wide.u32 address, word, 8, address;
        ld.global.u32 word, [address];
    }";

fn file(bounds: &str) -> String {
    format!(
        "buffers.x = {{ type = 'u32', len = 64 }}\n\
         [[launch]]\ngrid = 1\nblock = 32\nargs = ['x']\nrepeat = 2\n[launch.bounds]\n{bounds}"
    )
}

fn breaches(bounds: &str) -> Vec<String> {
    run(STRIDED, &file(bounds)).mismatches().unwrap().iter().map(|error| error.message().to_owned()).collect()
}

#[test]
fn a_bound_includes_its_ends() {
    assert_eq!(breaches("global_load_sectors = { min = 8, max = 8 }\nsimt_efficiency.min = 1"), [""; 0]);
}

#[test]
fn each_broken_bound_is_told_once() {
    assert_eq!(
        breaches(
            "global_load_sectors = { per = 'global_load_ideal_sectors', max = 1.5 }
            occupancy.min = 0.75
            global_bytes_loaded = { per = 'flops', max = 1000 }
            flops = { per = 'global_bytes_stored', min = 1 }"
        ),
        [
            "`global_load_sectors` per `global_load_ideal_sectors` is 2, above its maximum of 1.5",
            "`occupancy` is 0.5, below its minimum of 0.75",
            "`global_bytes_loaded` per `flops` is inf, above its maximum of 1000",
            "`flops` per `global_bytes_stored` is 0, below its minimum of 1",
        ]
    );
}

#[test]
fn a_bound_that_could_never_work_is_refused() {
    for (bound, words) in [
        ("global_load_sector.max = 1", "did you mean `global_load_sectors`?"),
        ("watched_loads.max = 1", "unknown metric"),
        ("flops = { max = 1, per = 'byte' }", "unknown metric `byte`"),
        ("flops = 1", "expected a table"),
        ("flops = {}", "needs `min` or `max`"),
        ("flops.most = 1", "unknown key"),
        ("flops.max = nan", "0 or more"),
        ("flops = { min = 2, max = 1 }", "`min` is above `max`"),
        ("simt_efficiency.max = 90", "is a share, from 0 to 1"),
    ] {
        let error = LaunchFile::with_module(module(STRIDED), &file(bound)).expect_err(bound).to_string();
        assert!(error.contains(words), "{error}");
    }
}
