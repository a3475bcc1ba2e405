//! Bytes that pass between threads.

use ptxemu::trace::analyzers::Sharing;

use crate::{analyze, assert_counts, assert_metrics, kernel, listing, remarks, sample};

#[test]
fn a_transposed_tile_passes_all_but_its_diagonal_to_other_warps() {
    let sharing = analyze(Sharing::default(), &sample("transpose_tiled"));
    let bytes = 8 * (32 * 32 - 32) * 4;
    assert_metrics(&sharing, &[("shared_sharing", 31.0 / 32.0), ("global_sharing", 0.0)]);
    let flows: Vec<_> =
        listing::<5>(&sharing, "flows").into_iter().map(|(label, [_, _, rest @ ..])| (label, rest)).collect();
    assert_eq!(flows, [("transpose_tiled.cu:9 -> transpose_tiled.cu:11 in shared memory", [0, bytes, 0])]);
}

#[test]
fn a_reduction_passes_each_partial_sum_once() {
    // In each of 8 blocks, the steps of 128, 64 and 32 cross warps.
    assert_counts(
        &analyze(Sharing::default(), &sample("reduction")),
        &[("shared_bytes_between_warps", 8 * 4 * (128 + 64 + 32)), ("shared_bytes_within_warps", 8 * 4 * 31)],
    );
}

#[test]
fn each_byte_of_a_word_has_its_own_writer() {
    // Each of 64 threads writes a byte, and reads the word that holds it.
    let body = "cvt.u64.u32 a, t; add.u64 a, a, x; st.global.u32 [x+512], t; st.global.u8 [a], h;
        bar.sync 0; and.b64 a, a, -4;
        ld.global.u32 r, [a];";
    let sharing = analyze(Sharing::default(), &kernel("grid = 1, block = 64", body));
    assert_counts(&sharing, &[("global_bytes_within_warps", 64 * 3), ("global_bytes_between_warps", 0)]);
    assert_eq!(
        remarks(&sharing),
        ["PTX line 12 loads 192 bytes of global memory that other threads of the block wrote"]
    );
}

#[test]
fn atomics_pass_a_counter_from_thread_to_thread() {
    let body = "red.global.add.u32 [x], 1; red.shared.add.u32 [tile], 1;";
    let sharing = analyze(Sharing::default(), &kernel("grid = 3, block = 64", body));
    assert_counts(
        &sharing,
        &[
            ("global_bytes_within_warps", 6 * 31 * 4),
            ("global_bytes_between_warps", 3 * 4),
            ("global_bytes_between_blocks", 2 * 4),
            ("shared_bytes_between_warps", 3 * 4),
            ("shared_bytes_between_blocks", 0),
        ],
    );
    assert_eq!(remarks(&sharing), [""; 0]);
}

#[test]
fn the_blocks_of_a_cluster_read_each_other() {
    let body = "st.shared.u32 [tile], b; barrier.cluster.arrive; barrier.cluster.wait;
        mov.u32 r, %cluster_ctarank; xor.b32 r, r, 1; mov.u32 s, tile; mapa.shared::cluster.u32 s, s, r;
        ld.shared::cluster.u32 r, [s]; ld.shared.u32 r, [tile]; barrier.cluster.arrive; barrier.cluster.wait;";
    assert_metrics(
        &analyze(Sharing::default(), &kernel("grid = 4, block = 1, cluster = 2", body)),
        &[("shared_bytes_between_blocks", 4.0 * 4.0), ("shared_sharing", 0.5)],
    );
}

#[test]
fn a_heap_block_keeps_its_writers_when_its_neighbours_are_freed() {
    // Each of 64 threads writes a word, and reads the one that the other warp's same lane wrote.
    let body =
        ".extern .func (.param .b64 block) malloc(.param .b64 size); .extern .func free(.param .b64 block);
        .reg .b64 before, block, after; setp.eq.u32 p, t, 0;
        @p call (before), malloc, (16); @p call (block), malloc, (256); @p call (after), malloc, (16);
        @p st.shared.u64 [tile], block; bar.sync 0; ld.shared.u64 block, [tile];
        mad.wide.u32 a, t, 4, block; st.u32 [a], t;
        @p call free, (before); @p call free, (after); bar.sync 0;
        xor.b32 r, t, 32; mad.wide.u32 a, r, 4, block; ld.u32 r, [a];";
    let sharing = analyze(Sharing::default(), &kernel("grid = 1, block = 64", body));
    assert_counts(&sharing, &[("global_bytes_within_warps", 0), ("global_bytes_between_warps", 256)]);
}
