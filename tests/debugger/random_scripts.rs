//! Whatever is typed, short of `set`, the debugger doesn't panic, and the run ends as a plain one does.

use crate::{command, piped};

#[rustfmt::skip]
const WORDS: &[&str] = &[
    "step", "next", "stepi", "stepi 7", "nexti", "stepi 23", "finish", "continue", "reverse-stepi",
    "reverse-step 2", "rn", "rc", "start", "", "break LOOP if thread == 260", "tbreak bump", "tbreak SPIN",
    "break MEET", "tbreak triangle", "break launch", "tbreak *9", "watch tickets", "awatch racing",
    "watch out[1]", "delete", "disable", "enable 1", "focus warp 8", "focus warp 1 lane 8", "focus thread 2",
    "focus block 1", "up", "down", "bt", "info warps", "info lanes", "info registers", "info grids",
    "info grid", "print/w sum", "print %clock", "print/w %r8", "x/9xb shared[1024]", "x/5 local[16]",
    "x/s $str", "list", "disassemble", "set notify event",
];
#[rustfmt::skip]
const VERBS: &[&str] = &[
    "print ", "p/w ", "x/", "x ", "break ", "b if ", "watch ", "focus ", "list ", "info ", "info grid ",
    "frame ", "disas ", "delete ", "condition 1 ", "help ", "",
];
#[rustfmt::skip]
const SCRAPS: &[&str] = &[
    "%r1", "%tid", "t", "out", "arg0", "racing", "lane", "block", "shared", "local", "[", "]", "(", ")", ".",
    ".x", ".f32", ".b128", ".e5m2x4", ".pred", "&", "*", "-", "~", "/", "%", "<<", "==", "=", " ", " ", ",",
    ":", "0", "1", "127", "4294967295", "0xffffffffffffffff", "170141183460469231731687303715884105727",
    "1e308", "nan", "é", "\0", "if",
];

/// SplitMix64.
struct Random(u64);

impl Random {
    fn below(&mut self, count: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        ((mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb) >> 32) as usize % count
    }

    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.below(choices.len())]
    }

    fn line(&mut self) -> String {
        match self.below(3) {
            0 => {
                self.pick(VERBS).to_owned()
                    + &(0..=self.below(5)).map(|_| self.pick(SCRAPS)).collect::<String>()
            }
            _ => self.pick(WORDS).to_owned(),
        }
    }
}

fn ends_as_a_plain_run(launch: &str, output: &str, seeds: std::ops::Range<u64>) {
    let folder = tempfile::tempdir().unwrap();
    let saved = |name: &str| folder.path().join(name);
    let plain = command(&format!("{launch} --threads 1 --analyze none --quiet --out"))
        .arg(saved("plain"))
        .output()
        .unwrap();
    assert!(plain.status.success());
    for seed in seeds {
        let mut random = Random(seed);
        let lines: String = (0..40).map(|_| random.line() + "\n").collect();
        let script = format!("start\n{lines}delete\ncontinue\n");
        let (text, status) =
            piped(&format!("debug {launch} --out {}", saved(&seed.to_string()).display()), &script);
        assert_eq!(status, Some(0), "seed {seed}:\n{text}");
        let [expected, got] = ["plain".to_owned(), seed.to_string()]
            .map(|name| std::fs::read(saved(&name).join(output)).unwrap());
        assert!(expected == got, "seed {seed}:\n{text}");
    }
}

const SCHEDULE: &str = "tests/debugger/cases/schedule.ptx --grid 2 --block 288 --arg u32[576]";

#[test]
fn races_locks_and_clocks_come_out_the_same() {
    ends_as_a_plain_run(SCHEDULE, "arg0.npy", 0..6);
}

#[test]
fn so_they_do_under_other_schedules() {
    ends_as_a_plain_run(&format!("{SCHEDULE} --schedule 3"), "arg0.npy", 6..8);
    ends_as_a_plain_run(&format!("{SCHEDULE} --reconverge ipdom"), "arg0.npy", 8..10);
}

#[test]
fn recursion_does_too() {
    ends_as_a_plain_run("tests/debugger/cases/calls.toml", "out.npy", 10..40);
}
