//! Whole sessions, as snapshots.

use crate::debug;

macro_rules! sessions {
    ($($name:ident($arguments:literal, $status:literal): $script:literal)*) => {$(
        #[test]
        fn $name() {
            insta::assert_snapshot!(debug($arguments, $script, $status));
        }
    )*};
}

sessions! {
    a_divergent_loop("ptx-samples/ragged_loop.toml", 0):
        "break ragged_loop.cu:7 if %r18 == 5 && warp == 0; run; info lanes; print/w %r16; next; ; stepi 2; list; disassemble;
         focus lane 1; print %r18; delete; step; info registers; break $L__BB0_3 if blockIdx.x == 1 && threadIdx.x == 40;
         continue; info breakpoints; print/x %lanemask_lt; print %ctaid; continue"

    lanes_that_wait_under_ipdom("tests/divergence/if_else.ptx --grid 1 --block 4 --reconverge ipdom", 0):
        "start; stepi 3; info lanes; focus lane 1; step; info warps; continue"

    a_barrier("ptx-samples/reduction.ptx --grid 1 --block 512 --shared 2048 --arg i32[512]=iota --arg i32[1]", 0):
        "tbreak reduction.cu:8 if thread == 256; run; info warps; x/4 partial[254]; focus warp 2 lane 3; backtrace; stepi;
         info warps; continue"

    a_call("tests/debugger/cases/calls.toml", 0):
        "break twice; run; backtrace; finish; focus lane 1; step; next 3; info lanes; break calls.cu:13; continue; backtrace;
         print __local_depot0; up; print __local_depot0; print/w %r8; print _Z8trianglej_param_0; up 9; delete; down; finish;
         finish; next; print/w %r4; next 2; x/s $str; next"

    a_fault("ptx-samples/bugs/off_by_one.toml", 0):
        "run; info lanes; print %rd4 - &values; print values[999]; x/4 values[998]; reverse-stepi; set %rd4 = &values[0]; continue"

    a_deadlock("ptx-samples/bugs/deadlock.toml", 1):
        "run; info warps; backtrace; focus lane 20; print %tid.x; continue"

    a_finding("tests/debugger/cases/race.ptx --grid 1 --block 64 --arg u32[64] --check race,init", 1):
        "run; print t; print slots[33]; continue; print other; reverse-continue; continue 2"

    watchpoints("ptx-samples/reduction.toml", 0):
        "watch partial[3].s32; watch sums[2]; run; continue; reverse-continue; disable 1; continue; print sums; delete;
         rwatch in[1000]; continue; watch in; watch %r1; info breakpoints; continue"

    stepping_backwards("tests/debugger/cases/calls.toml", 1):
        "break calls.cu:20; run; focus lane 2; print %r4; reverse-stepi; print %r4; reverse-stepi 3; backtrace; reverse-next;
         continue; set %r4 = 99; continue; reverse-stepi; print out; reverse-continue; print %r4; reverse-continue; continue 2"

    a_child_launch("ptx-samples/child_launch.toml", 0):
        "break launch fill if blockDim.x == 16; break child_launch.cu:17; run; info grids; set notify event; continue; info grids;
         info grid origin parent function block cluster entry blocking; info grid 1 status origin parent; info grid 9;
         print %gridid; reverse-continue; info grid 2 status; delete; continue; info grids; info grid 1 stauts"

    expressions("ptx-samples/saxpy.toml", 1):
        "tbreak saxpy.ptx:999; start; next 2; print 1 + 2 * 3 << 1; print -7 / 2 % 2; print 1 / 0; print 0f3F800000 + 0.5;
         print 0x3c00bc00.f16x2; print/e4m3x2 0x7e38; print/t 5.u8; print/c 65; print/d 255.u8; print 0xffffffff.u32 == -1;
         print x[1] == [&x + 4]; print *&x[1]; x/3xh x; ; x/2 0; print/w lane * lane; print %nsmid; print %current_graph_exec; print %r999;
         print threadIdz; print %tid.q; print (1; print x = 1; set/w y[lane] = lane / 2.0; print y; set %tid.x = 1;
         set y[0].u8 = 256; set %p1 = 1.5; continue"

    habits_from_gdb("ptx-samples/reduction.toml", 0):
        "break reduction.cu:10 if $r1 == 1 && $laneid == 3 && $pc > 0; run; cuda warp 1 lane 2; info cuda lanes; info cuda kernels;
         info registers $r1 %tid.x; info registers %r999; info lanes 3; print $pc; print in[2]@3; print $r1@2; print in[0]@-1;
         print *(float *)%rd1; x/2d shared 0x400 + 8"

    mistakes("ptx-samples/saxpy.toml", 0):
        "stpe; re; info wraps; step; print 1; reverse-stepi; break saxpi; break saxpy.c:3; break launch saxpi; delete 7;
         break saxpy if thred == 1; detach; run 3; start; focus block 2; focus warp 99; focus lane; frame 5; x/3q y; list 900;
         set notify often; help x; kill; info warps"

    help("ptx-samples/saxpy.toml", 0): "help; info; help print"
}

#[test]
fn every_register_outlives_its_last_use_and_takes_what_is_set() {
    // `%r2` is a copy that a plain run reads through, and dead at the breakpoint.
    let file = "tests/debugger/cases/copies.ptx --grid 1 --block 4 --arg u32[4]";
    let text = debug(
        file,
        "break SET; break END; run; set/w %r2 = 10 * lane; set %p = true; continue; print/w %r1; continue",
        0,
    );
    assert!(
        text.contains("lane 0:  7  8  9  10\n") && text.contains("arg0  u32[4] = [101, 11, 21, 31]\n"),
        "{text}"
    );
}

#[test]
fn other_options_are_refused() {
    assert!(debug("ptx-samples/saxpy.toml --html x.html", "", 2).contains("`debug` doesn't take --html"));
}

const SKIP: &str = "tests/debugger/cases/skip.ptx --grid 1 --block 64 --arg f32[64]=1.5 --arg";

#[test]
fn a_skipped_barrier_stops_the_block_while_those_that_waited_still_run() {
    for (first, words, warp) in [(32, "warp 1 skips", 0), (48, "lanes 0xffff0000 of the warp skip", 1)] {
        let text = debug(&format!("{SKIP} {first} --check sync"), "run; print t / 32; continue", 1);
        let waiter = format!("t / 32 = {warp}\n");
        assert!(text.matches(words).count() == 1 && text.contains(&waiter), "{text}");
    }
}

#[test]
fn a_move_does_not_hide_that_a_register_holds_a_float() {
    let text = debug(&format!("{SKIP} 64"), "break ON; run; print value", 0);
    assert!(text.contains("value = 1.5\n"), "{text}");
}

#[test]
fn what_would_wrap_round_is_an_error() {
    for (expression, complaint) in [
        ("1 << 126 << 3", "<< 3 has no value"),
        ("(1 << 100) * (1 << 100)", "has no value"),
        ("(1 << 126) + (1 << 126)", "has no value"),
        ("x[1 << 62]", "there is no element 4611686018427387904"),
        ("[&x + (1 << 64)]", "is too wide for an address"),
    ] {
        let text = debug("ptx-samples/saxpy.toml", &format!("start; print {expression}"), 0);
        assert!(text.contains(complaint), "{text}");
    }
}

#[test]
fn a_small_float_is_rounded_to_even_and_never_saturates() {
    for (ty, number, answer) in [
        ("e4m3", "1.0625", "= 0x38\n"),
        ("e4m3", "1.1875", "= 0x3a\n"),
        ("e4m3", "-1.1", "= 0xb9\n"),
        ("e4m3", "448", "= 0x7e\n"),
        ("e4m3", "nan", "= 0x7f\n"),
        ("e4m3", "1000", "1000 doesn't fit e4m3"),
        ("e5m2", "-inf", "= 0xfc\n"),
        ("ue8m0", "-1", "-1 doesn't fit ue8m0"),
    ] {
        let script = format!("start; set x[0].{ty} = {number}; print/x x[0].u8");
        let text = debug("ptx-samples/saxpy.toml", &script, 0);
        assert!(text.contains(answer), "{text}");
    }
}
