//! Results that no Hopper can record, or that must hold however the lanes are grouped.

use ptxemu::emulator::{Launch, Options, TensorMap};
use ptxemu::parser::ir::Type;

use crate::kernel::{COMPLETES, run};

fn data_after(body: &str, threads: u32) -> Vec<u8> {
    let [grouped, plain] = [true, false].map(|quick| {
        let mut options = Options::default();
        (options.fast_paths, options.gangs, options.simd) = (quick, quick, quick);
        run(body, &Launch::new(1, threads), options, &mut []).unwrap()
    });
    assert_eq!(grouped, plain);
    grouped
}

#[test]
fn warps_that_arrive_together_may_fill_several_phases() {
    for (count, is_odd) in [(64, 1), (96, 0), (192, 1), (193, 0)] {
        let body = format!(
            "@first mbarrier.init.shared.b64 [bar], {count};
            bar.sync 0;
            mbarrier.arrive.shared.b64 _, [bar];
            bar.sync 0;
            mbarrier.test_wait.parity.shared.b64 p, [bar], 0;
            selp.u32 a, 1, 0, p;
            st.global.u8 [data], a;"
        );
        assert_eq!(data_after(&body, 192)[0], is_odd, "{count} arrivals a phase");
    }
}

/// The copy is issued by the last thread of a second gang, after the lanes beside it have begun to wait.
#[test]
fn waiting_lets_the_sender_run() {
    let body = format!(
        "@first mbarrier.init.shared.b64 [bar], 1;
        bar.sync 0;
        setp.eq.u32 p, thread, 299;
        @p bra SEND;
        AGAIN: mbarrier.try_wait.parity.shared.b64 p, [bar], 0;
        @!p bra AGAIN;
        ld.shared.u8 a, [tile+1];
        red.global.add.u32 [data], a;
        ret;
        SEND: mbarrier.arrive.expect_tx.shared.b64 _, [bar], 16;
        cp.async.bulk.shared::cluster.global.{COMPLETES} [tile], [data+16], 16, [bar];"
    );
    assert_eq!(data_after(&body, 300)[..4], (0x0302_0100u32 + 299 * 17).to_le_bytes());
}

#[test]
fn wide_accesses_leave_out_sinks() {
    let body = "ld.global.v8.b32 {_, a, _, _, _, _, _, b}, [data+32];
        st.global.L2::evict_last.v8.b32 [data], {b, _, _, a, _, _, _, _};";
    assert_eq!(data_after(body, 1)[..18], [60, 61, 62, 63, 4, 5, 6, 7, 8, 9, 10, 11, 36, 37, 38, 39, 16, 17]);
}

#[test]
fn a_bulk_store_clears_its_bytes_alone() {
    let body = format!(
        "mbarrier.init.shared.b64 [bar], 1;
        cp.async.bulk.shared::cta.global.{COMPLETES}.ignore_oob [tile], [data+176], 32, 0, 8, [bar];
        st.bulk.weak.shared::cta [tile+8], 8, 0;
        cp.async.bulk.global.shared::cta.bulk_group [data], [tile], 32;"
    );
    assert_eq!(data_after(&body, 1)[..24], (176..184).chain([0; 8]).chain(192..200).collect::<Vec<u8>>());
}

/// The tensor's last row ends 8 bytes into a chunk, and so does its buffer.
#[test]
fn a_tensor_store_stops_at_the_end_of_its_buffer() {
    let replace = "tensormap.replace.tile";
    let body = format!(
        "mov.u32 a, 0; CLEAR: cvt.u64.u32 wide, a; add.u64 wide, wide, data; st.global.u64 [wide], 0;
        add.u32 a, a, 8; setp.lt.u32 p, a, 128; @p bra CLEAR;
        {replace}.global_address.global.b1024.b64 [data], data;
        {replace}.global_dim.global.b1024.b32 [data], 0, 200;
        {replace}.box_dim.global.b1024.b32 [data], 0, 32;
        cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [data, {{192}}], [tile];"
    );
    assert_eq!(data_after(&body, 1)[191..], [191, 0, 0, 0, 0, 0, 0, 0, 0]);
}

#[test]
fn a_constant_is_found_in_its_bank() {
    assert_eq!(data_after("ld.const[2].b32 a, [banked]; st.global.u8 [data], a;", 1)[0], 7);
}

#[test]
fn a_map_can_be_moved_to_another_address() {
    let at = |address| {
        TensorMap::builder(Type::F16, address, &[4, 4, 2], &[128, 512]).interleave(32).tiled(&[8, 1, 1])
    };
    let copy = TensorMap::from_bytes(at(0x1000).unwrap().to_bytes()).unwrap();
    assert_eq!(copy.clone().with_address(0x2020).unwrap(), at(0x2020).unwrap());
    let misaligned = copy.with_address(0x2010).unwrap_err().to_string();
    assert_eq!(misaligned, "in a tensor map, the address must be a multiple of 32, not 0x2010");
    assert!(TensorMap::from_bytes([0xff; 128]).is_err());
}
