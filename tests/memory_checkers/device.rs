//! What lasts from launch to launch, and the rules that compilers seldom bring out.

use ptxemu::Options;
use ptxemu::emulator::{Device, Launch};
use ptxemu::trace::analyzers::{self, Settings};
use ptxemu::trace::checkers::{Barriers, Checker, Init, Memory, Nan, Races};
use ptxemu::trace::{TraceEvent, TraceGenerator};

use crate::{load, run, told};

const OWN_WORD: &str = "mul.wide.u32 %rd0, %t, 4; add.u64 %rd0, %rd0, %out;";
const MALLOC: &str = "{ .param .b64 size; .param .b64 block; st.param.b64 [size], 24;
    call (block), malloc, (size); ld.param.b64 %rd1, [block]; }";

fn launch_all(device: &mut Device, buffer: u64, launches: &[(&str, u32)], checker: &mut dyn Checker) {
    for &(body, threads) in launches {
        let (kernel, launch) = (load(device, body), Launch::new(1, threads).argument(buffer.to_le_bytes()));
        device.launch(&kernel, &launch, &mut [checker]).result.unwrap();
    }
}

#[test]
fn device_memory_is_defined_by_the_host_and_by_earlier_launches() {
    let (mut device, mut init) = (Device::default(), Init::default());
    let buffer = device.allocate_unwritten("data", 128).unwrap();
    // All of 4 words and half of the next.
    device.bytes_mut(buffer + 32, 18).unwrap().fill(1);
    let write = format!("{OWN_WORD} st.global.u32 [%rd0], 7;");
    let copy = format!("{OWN_WORD} ld.global.u32 %r0, [%rd0]; st.global.u32 [%rd0], %r0;");
    launch_all(&mut device, buffer, &[(&write, 8), (&copy, 12)], &mut init);
    assert_eq!(told(&init), [""; 0]);
    launch_all(&mut device, buffer, &[(&copy, 32), (&copy, 32)], &mut init);
    assert_eq!(told(&init), ["20: a value from unwritten device memory (`data`) reaches global memory"]);
}

#[test]
fn the_heap_keeps_its_state_between_launches_and_its_leaks_are_notes() {
    let allocate = format!("{MALLOC} st.u32 [%rd1], 5; st.global.u64 [%out], %rd1;");
    let copy =
        |from| format!("ld.global.u64 %rd1, [%out]; ld.u32 %r0, [%rd1+{from}]; st.global.u32 [%out+8], %r0;");
    let (mut device, mut init, mut memory) = (Device::default(), Init::default(), Memory::default());
    let buffer = device.allocate("out", 16).unwrap();
    launch_all(&mut device, buffer, &[(&allocate, 1), (&copy(0), 2), (&copy(4), 3)], &mut init);
    assert_eq!(told(&init), ["3: a value from unwritten heap memory reaches global memory"]);
    launch_all(&mut device, buffer, &[(&allocate, 5)], &mut memory);
    assert_eq!(told(&memory), ["5: 24 bytes from `malloc` were never freed"]);
    assert!(memory.findings()[0].is_note);
}

#[test]
fn undefined_bits_are_followed_one_by_one() {
    // The low byte of %r0 is defined, and no other.
    let start = ".shared .b32 s, other; .reg .b16 %h<2>; st.shared.u8 [s], 1; ld.shared.u32 %r0, [s];";
    let cases = [
        ("shl.b32 %r1, %r0, 24;", "shl.b32 %r1, %r0, 23;"),
        ("or.b32 %r1, %r0, 0xffffff00;", "or.b32 %r1, %r0, 0x7fffff00;"),
        ("prmt.b32 %r1, %r0, 0, 0x0484;", "prmt.b32 %r1, %r0, 0, 0x0494;"),
        ("bfi.b32 %r1, %t, %r0, 8, 24;", "bfi.b32 %r1, %t, %r0, 9, 23;"),
        ("bfe.s32 %r1, %r0, 4, 4;", "bfe.s32 %r1, %r0, 4, 5;"),
        ("cvt.s32.s8 %r1, %r0;", "cvt.s32.s16 %r1, %r0;"),
        ("add.u32 %r1, %r0, %t; and.b32 %r1, %r1, 255;", "shr.u32 %r1, %r0, 1; and.b32 %r1, %r1, 255;"),
        ("mov.b32 {%h0, %h1}, %r0; cvt.u32.u8 %r1, %h0;", "mov.b32 {%h1, %h0}, %r0; cvt.u32.u8 %r1, %h0;"),
        ("setp.eq.u32 %p, %r0, 2; @%p exit;", "setp.eq.u32 %p, %r0, 1; @%p exit;"),
        ("setp.lt.u32 %p, %r0, 9; @%p mov.u32 %r2, 1;", "setp.lt.u32 %p, %r0, 9; @%p mov.u32 %r1, 1;"),
        (
            "st.shared.u32 [other], %r0; ld.shared.u8 %r1, [other];",
            "st.shared.u32 [other], %r0; ld.shared.u8 %r1, [other+1];",
        ),
    ];
    for (body, count) in cases.into_iter().flat_map(|(good, bad)| [(good, 0), (bad, 1)]) {
        let mut init = Init::default();
        run(
            &format!("{start} {body} st.global.u32 [%out], %r1;"),
            [1, 1],
            Options::default(),
            Some(&mut init),
        );
        assert_eq!(init.findings().len(), count, "{body}");
    }
}

#[test]
fn findings_are_the_same_on_any_number_of_threads() {
    let body = ".shared .b32 a[32], b[32]; mov.u32 %r0, a; mad.lo.u32 %r0, %t, 4, %r0; st.shared.u32 [b], 0;
        ld.shared.u32 %r1, [%r0+8]; st.global.u32 [%out], %r1;";
    for threads in [1, 3] {
        let (mut options, mut init, mut memory) = (Options::default(), Init::default(), Memory::default());
        options.threads = threads;
        run(body, [6000, 32], options.clone(), Some(&mut init));
        run(body, [6000, 32], options, Some(&mut memory));
        assert_eq!(told(&init), ["186000: a value from unwritten shared memory (`a`) reaches global memory"]);
        let overrun = "a 4-byte load at offset 128 of the shared array `a`, which has 128 bytes, reaches `b`";
        assert_eq!(told(&memory), [format!("12000: {overrun}")]);
        assert_eq!(init.findings()[0].involved[0].block.x, 0);
    }
}

#[test]
fn only_the_first_makers_of_nans_and_infinities_are_told() {
    let body = "cvt.rn.f32.u32 %f0, %t;
        rcp.rn.f32 %f1, %f0;
        sub.f32 %f1, %f1, %f1;
        add.f32 %f2, %f0, -2.0;
        sqrt.rn.f32 %f2, %f2;
        mul.f32 %f3, %f0, 30000.0;
        cvt.rn.f16x2.f32 %r0, %f3, %f2;
        mul.f16x2 %r1, %r0, %r0;";
    let mut nan = Nan::default();
    run(body, [1, 4], Options::default(), Some(&mut nan));
    let made = [
        "1: `rcp.rn.f32` makes an infinity",
        "2: `sqrt.rn.f32` makes a NaN",
        "1: `cvt.rn.f16x2.f32` makes an infinity",
        "2: `mul.f16x2` makes an infinity",
    ];
    assert_eq!(told(&nan), made.map(|start| format!("{start} from finite operands")));
}

#[test]
fn generators_arent_told_of_a_copy_that_no_shared_memory_could_hold() {
    #[derive(Default)]
    struct Sizes(Vec<u32>);

    impl TraceGenerator for Sizes {
        fn event(&mut self, event: &TraceEvent<'_>) {
            self.0.extend(event.transfers.iter().map(|transfer| transfer.size));
        }
    }

    for (size, told) in [(32, &[32][..]), (-16, &[])] {
        let body = format!(
            ".shared .align 16 .b8 s[16]; mov.u32 %r0, {size};
            cp.async.bulk.global.shared::cta.bulk_group [%out], [s+4096], %r0;"
        );
        let (mut device, mut sizes) = (Device::default(), Sizes::default());
        let launch = Launch::new(1, 1).argument(device.allocate("out", 16).unwrap().to_le_bytes());
        let kernel = load(&mut device, &body);
        let error = device.launch(&kernel, &launch, &mut [&mut sizes]).result.unwrap_err();
        assert!(error.to_string().contains("out-of-bounds"), "{error}");
        assert_eq!(sizes.0, told);
    }
}

/// If one did, the device would copy its whole list of buffers whenever the host allocates between launches.
#[test]
fn no_checker_or_analyzer_keeps_the_list_of_buffers_after_a_launch() {
    let holders = |generators: &mut [&mut dyn TraceGenerator]| {
        let mut device = Device::default();
        let buffer = device.allocate_unwritten("data", 128).unwrap();
        let kernel = load(&mut device, "st.global.u32 [%out], 1;");
        device.launch(&kernel, &Launch::new(1, 1).argument(buffer.to_le_bytes()), generators).result.unwrap();
        let name = device.allocation(buffer).unwrap().name;
        device.free(buffer).unwrap();
        std::sync::Arc::strong_count(&name)
    };
    let create = |name| analyzers::create(name, &Settings::default());
    let mut analyzers: Vec<_> = analyzers::names().filter_map(create).collect();
    let (mut init, mut memory, mut races, mut barriers): (Init, Memory, Races, Barriers) = Default::default();
    let mut generators: Vec<&mut dyn TraceGenerator> =
        vec![&mut init, &mut memory, &mut races, &mut barriers];
    generators.extend(analyzers.iter_mut().map(|analyzer| &mut **analyzer as &mut dyn TraceGenerator));
    assert_eq!(holders(&mut generators), holders(&mut []));
}
