//! Launches that are refused, and what those that aren't compute and count.

use ptxemu_emulator::Launch;

use crate::Bench;

#[test]
fn launches_past_the_limits_are_refused_by_name() {
    let with = |change: fn(&mut Launch)| {
        let mut launch = Launch::new(4, 32);
        change(&mut launch);
        launch
    };
    let cases = [
        (Launch::new(0, 32), "a grid of (0,1,1) blocks is outside the limits"),
        (Launch::new(1, [1, 1, 65]), "a block of (1,1,65) threads is outside the limits"),
        (Launch::new(1, [64, 17]), "1088 threads is over the limit of 1024"),
        (with(|launch| launch.shared_bytes = 232_449), "over the limit of 232448"),
        (with(|launch| launch.cluster = Some(3.into())), "can't be cut into clusters"),
        (with(|launch| (launch.cooperative, launch.grid.x) = (true, 5000)), "over the limit of 4224"),
        (Launch::new(1, 1).argument([0; 8]), "has 1 parameters, and the launch gives 2"),
    ];
    for (launch, message) in cases {
        let error = Bench::new("").launch(launch, &mut []).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn instructions_are_counted_as_written() {
    let mut bench = Bench::new("setp.lt.u32 p, t, 8; @p bra E; @p add.u32 r0, r0, 1; mov.u32 r1, 2; E: ret;");
    let outcome = bench.device.launch(&bench.kernel, &Launch::new(3, 40).argument([0; 8]), &mut []);
    assert_eq!((outcome.warp_instructions, outcome.thread_instructions), (3 * 2 * 9, 3 * (40 * 7 + 32 * 2)));
}

#[test]
fn nothing_is_left_over_from_an_earlier_block() {
    let body = ".shared .u32 s; .local .u32 l; ld.shared.u32 r1, [s]; ld.local.u32 r2, [l]; add.u32 r1, r1, r2; add.u32 r1, r1, r0;
                red.add.u32 [data], r1; bar.sync 0; st.shared.u32 [s], 1; st.local.u32 [l], 1; mov.u32 r0, 1; red.add.u32 [data+4], r0;";
    assert_eq!(Bench::new(body).run(9, 100)[..2], [0, 900]);
}

#[test]
fn blocks_print_in_order_on_any_number_of_threads() {
    let before = ".extern .func (.param .b32 r) vprintf(.param .b64 f, .param .b64 a); .global .b8 text[] = {37, 100, 32, 0};";
    let body = ".local .u32 l; L: add.u32 r0, r0, 1; setp.lt.u32 p, r0, 300; @p bra L;
                st.local.u32 [l], b; cvta.local.u64 w0, l; mov.u64 w1, text; call (r0), vprintf, (w1, w0);";
    let mut bench = Bench::with(before, body, |options| options.threads = 3);
    let outcome = bench.device.launch(&bench.kernel, &Launch::new(200, 1).argument([0; 8]), &mut []);
    assert_eq!(
        String::from_utf8(outcome.printed).unwrap(),
        (0..200).map(|block| format!("{block} ")).collect::<String>()
    );
}

#[test]
fn a_nan_has_the_gpus_bits_wherever_they_can_be_seen() {
    let body =
        ".reg .f32 f<3>; or.b32 r0, t, 0xffc00000; mov.b32 f0, r0; add.f32 f1, f0, f0; mul.f32 f2, f1, f1;
                L: mov.b32 r1, f2; add.u32 r2, r2, 1; setp.lt.u32 p, r2, 2; @p bra L; st.u32 [mine], r1;";
    assert_eq!(Bench::new(body).run(1, 64)[..64], [0x7fff_ffff; 64]);
}

/// As recorded on an H200.
#[test]
fn of_lanes_that_store_to_one_place_the_first_of_the_last_128_bytes_wins() {
    let stores = [
        ("u32 [w0], t", 0),
        ("u64 [w0], w1", 16),
        ("v2.u32 [w0], {t, t}", 16),
        ("v4.u32 [w0], {t, t, t, t}", 24),
    ];
    let places = ["mov.u64 w0, data;", "ld.u32 r0, [mine+512]; mad.wide.u32 w0, r0, 16, data;"];
    for ((store, winner), place) in stores.into_iter().flat_map(|store| places.map(|place| (store, place))) {
        for (first, end, winner) in [(0, 32, winner), (3, 7, 3)] {
            let guard = format!("setp.ge.u32 p, t, {first}; setp.lt.and.u32 p, t, {end}, p;");
            let body = format!("{place} {guard} cvt.u64.u32 w1, t; @p st.{store};");
            assert_eq!(Bench::new(&body).run(1, 32)[0], winner, "{body}");
        }
    }
}

#[test]
fn a_guarded_write_leaves_zero_or_the_last_turns_value_in_the_other_lanes() {
    let once = "setp.eq.u32 p, t, 1; @p mov.u32 r0, 7; st.u32 [mine], r0;";
    assert_eq!(Bench::new(once).run(1, 2)[..2], [0, 7]);
    let looped = "L: setp.eq.u32 p, t, r1; @p mov.u32 r0, 7; add.u32 r1, r1, 1; setp.lt.u32 q, r1, 2; @q bra L; st.u32 [mine], r0;";
    assert_eq!(Bench::new(looped).run(1, 3)[..3], [7, 7, 0]);
}

#[test]
fn old_ptx_with_32_bit_pointers_is_refused() {
    let text = ".version 1.4 .target sm_13 .entry k(.param .u32 at) { .reg .u32 r; ld.param.u32 r, [at]; st.global.u32 [r], r; }";
    let mut device = ptxemu_emulator::Device::default();
    let kernel = device.load(ptxemu_parser::parse(text).unwrap().into()).unwrap().kernel("k").unwrap();
    let error = device.launch(&kernel, &Launch::new(1, 1).argument([0; 4]), &mut []).result.unwrap_err();
    assert!(error.to_string().starts_with("unsupported: 32-bit pointers aren't supported"), "{error}");
}

#[test]
fn thousands_of_registers_keep_their_lanes_round_a_loop() {
    const COUNT: u32 = 1500;
    // Odd threads write each register in the first turn, and even ones in the second.
    let steps = (0..COUNT).map(|nth| format!("@p add.u32 v{nth}, t, {nth}; add.u32 r0, r0, v{nth};"));
    let body = format!(
        ".reg .b32 v<{COUNT}>; mov.u32 r0, 0; mov.u32 r1, 0; AGAIN: add.u32 r2, r1, t; and.b32 r2, r2, 1;
        setp.eq.u32 p, r2, 1; {} add.u32 r1, r1, 1; setp.lt.u32 q, r1, 2; @q bra AGAIN; st.global.u32 [mine], r0;",
        steps.collect::<String>()
    );
    let sums = Vec::from_iter((0..64).map(|t| (1 + t % 2) * (0..COUNT).map(|nth| t + nth).sum::<u32>()));
    assert_eq!(Bench::with("", &body, |options| options.threads = 1).run(9, 64)[..64], sums);
}

#[test]
fn a_kernel_of_another_device_is_refused() {
    let mut bench = Bench { kernel: Bench::new("").kernel, ..Bench::new("") };
    let error = bench.launch(Launch::new(1, 1), &mut []).unwrap_err();
    assert_eq!(error.to_string(), "`k` was loaded on another device");
}

#[test]
fn a_register_at_module_scope_serves_a_kernel_and_is_refused_in_a_function() {
    let before = ".reg .u32 g; .func f(.reg .u64 at) { st.u32 [at], g; }";
    assert_eq!(Bench::with(before, "mov.u32 g, 7; st.u32 [data], g;", |_| {}).run(1, 1)[0], 7);
    let called =
        Bench::with(before, "mov.u32 g, 7; call f, (data);", |_| {}).launch(Launch::new(1, 1), &mut []);
    let error = called.unwrap_err().to_string();
    assert!(error.starts_with("line 1: `g` is a register at module scope"), "{error}");
}

#[test]
fn an_atomic_answers_into_a_vector_that_only_the_caller_reads() {
    let before = ".func (.reg .f32 old) f(.reg .u64 at) { .reg .f32 other, one; mov.f32 one, 1.0; \
                  atom.global.add.v2.f32 {old, other}, [at], {one, one}; }";
    let body = ".reg .f32 x; st.f32 [data], 2.0; call (x), f, (data); st.f32 [data+8], x;";
    assert_eq!(Bench::with(before, body, |_| {}).run(1, 1)[..3], [3.0, 1.0, 2.0].map(f32::to_bits));
}

#[test]
fn variables_are_as_aligned_as_they_ask() {
    let variables = ".const .b8 first; .const .align 65536 .b8 c; .global .align 0x10000000 .b8 g; \
        .global .attribute(.managed) .align 65536 .b8 m;";
    let body = "mov.u64 w0, c; mov.u64 w1, g; mov.u64 w2, m; \
        st.u16 [data], w0; shl.b64 w1, w1, 4; st.u32 [data + 4], w1; st.u16 [data + 8], w2;";
    let mut bench = Bench::with(variables, body, |options| options.unified_memory = true);
    assert_eq!(bench.run(1, 1)[..3], [0; 3]);
}
