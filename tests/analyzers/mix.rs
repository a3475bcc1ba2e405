//! Counts of instructions, flops and bytes.

use ptxemu::trace::analyzers::Mix;

use crate::{analyze, assert_counts, assert_metrics, kernel, listing, remarks, sample};

#[test]
fn saxpy_does_two_flops_for_twelve_bytes() {
    // All 32 warps run the 20 instructions. 24 threads skip nine of them, and only they take the branch.
    let mix = analyze(Mix::default(), &sample("saxpy"));
    assert_counts(
        &mix,
        &[
            ("static_instructions", 20),
            ("warp_instructions", 32 * 20),
            ("active_thread_instructions", 1024 * 10 + 24 + 1000 * 9),
            ("global_bytes_loaded", 8000),
            ("global_bytes_stored", 4000),
            ("param_bytes_loaded", 1024 * 24),
            ("f32_flops", 2000),
            ("flops", 2000),
            ("memory_instructions", 32 * 3),
            ("move_instructions", 32 * 9),
            ("integer_instructions", 32 * 5),
            ("f32_instructions", 32),
            ("control_instructions", 32 * 2),
        ],
    );
    assert_metrics(&mix, &[("arithmetic_intensity", 2.0 / 12.0)]);
    assert_eq!(listing(&mix, "opcodes")[0], ("ld", [6, 32 * 6, 1024 * 4 + 1000 * 2]));
}

#[test]
fn a_tiled_product_does_two_flops_for_each_of_its_terms() {
    let terms = 32 * 32 * 32;
    assert_counts(
        &analyze(Mix::default(), &sample("matmul_tiled")),
        &[("flops", 2 * terms), ("shared_bytes_loaded", 8 * terms), ("global_bytes_loaded", 8 * terms / 16)],
    );
}

#[test]
fn flops_follow_guards_packing_and_matrix_shapes() {
    let body = "setp.lt.u32 p, t, 5;
        @p fma.rn.f16x2 r, r, r, r;
        mul.f64 a, a, a;
        neg.f32 r, r;
        mad.lo.s32 r, r, r, r;
        @p red.global.add.f32 [x], r;
        mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {r, s}, {r, s}, {r}, {r, s};
        mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {r, s}, {r}, {s}, {r, s};";
    assert_counts(
        &analyze(Mix::default(), &kernel("grid = 1, block = 64", body)),
        &[
            ("f16_flops", 5 * 4),
            ("f32_flops", 5),
            ("f64_flops", 64),
            ("tensor_flops", 2 * (2 * 16 * 8 * 8)),
            ("tensor_instructions", 4),
        ],
    );
}

#[test]
fn bytes_count_in_the_space_that_they_reach() {
    let body = ".local .b32 own;
        cvta.shared.u64 a, tile; setp.lt.u32 p, t, 10; selp.b64 a, a, x, p;
        ld.u16 h, [a];
        atom.shared.add.u32 r, [tile], 1;
        st.local.u32 [own], r;
        cp.async.cg.shared.global [tile+16], [x], 16; cp.async.wait_all;";
    let mix = analyze(Mix::default(), &kernel("grid = 1, block = 32", body));
    assert_counts(
        &mix,
        &[
            ("shared_bytes_loaded", 10 * 2 + 32 * 4),
            ("shared_bytes_stored", 32 * 4 + 32 * 16),
            ("global_bytes_loaded", 22 * 2 + 32 * 16),
            ("local_bytes_stored", 32 * 4),
        ],
    );
    assert_eq!(remarks(&mix), ["PTX line 14 moves 128 bytes to and from local memory"]);
}
