//! Ranges that launch files and the Rust API open.

use ptxemu::trace::activity::{Edge, Operation, Record};
use ptxemu::trace::{LaunchInfo, TraceGenerator};
use ptxemu::{LaunchFile, Options, Report, Run, Timeline};
use serde_json::{Value, json};

use super::{folder, paths, pick};
use crate::Folder;

/// It holds `k.toml`, with a launch of each kernel, which has these other keys.
fn with_launches(launches: &[(&str, &str)]) -> Folder {
    let launch = |(kernel, keys): &(&str, &str)| {
        format!("[[launch]]\nkernel = '{kernel}'\ngrid = [1]\nblock = [64]\nargs = ['x']\n{keys}\n")
    };
    let (folder, launches) = (folder(), launches.iter().map(launch).collect::<String>());
    folder.write("k.toml", format!("module = 'k.ptx'\nbuffers.x = {{ type = 'u32', len = 64 }}\n{launches}"));
    folder
}

fn nested() -> Folder {
    with_launches(&[
        ("fill", "ranges = ['all', 'first']\nrepeat = 2"),
        ("stop", "repeat = 0"),
        ("split", "ranges = ['all', 'second']"),
        ("racy", ""),
        ("racy", "ranges = ['second']"),
    ])
}

#[test]
fn a_range_stays_open_while_launches_share_it() {
    let folder = nested();
    folder.run("k.toml --report r.json --timeline t.json", 0);
    let report = folder.json("r.json");
    assert_eq!(
        pick(&report["annotations"], &["message", "kernels", "grid_ids"]),
        json!([
            ["all", ["fill", "fill", "split"], [1, 2, 3]],
            ["first", ["fill", "fill"], [1, 2]],
            ["second", ["split"], [3]],
            ["second", ["racy"], [5]],
        ])
    );
    let keys = ["grid_id", "origin", "parent_grid_id", "process", "host_thread", "blocking", "object_id"];
    let stream = json!({ "device": 0, "context": 1, "stream": 0 });
    assert_eq!(pick(&report["launches"], &keys)[3], json!([4, "cpu", null, 1, 1, true, stream]));

    let timeline = folder.json("t.json");
    assert_eq!(timeline["otherData"]["ptxemu_format"], 1);
    let expected = ["all", "all > first", "all > first > *fill", "all > first > *fill", "all > second"];
    let expected = [&expected[..], &["all > second > *split", "*racy", "second", "second > *racy"]].concat();
    let on = |track, call| expected.iter().map(move |path| format!("{track}: {}", path.replace('*', call)));
    assert_eq!(paths(&timeline), Vec::from_iter(on("thread 1", "launch ").chain(on("stream 0", ""))));
}

#[test]
fn a_range_of_one_launch_has_that_launchs_figures_and_one_of_several_their_totals() {
    let folder = nested();
    let summary = folder.run("k.toml --analyze all --report r.json", 0).timeless();
    let report = folder.json("r.json");
    let (all, second) = (&report["annotations"][0]["metrics"], &report["annotations"][2]["metrics"]);
    for (name, value) in second.as_object().unwrap() {
        assert_eq!(value, &report["launches"][2]["metrics"][name], "{name}");
    }
    // A block's two warps store four sectors each. In `split`, 32 lanes skip one of six instructions.
    let names = ["global_store_sectors", "branches", "branch_efficiency", "occupancy", "static_instructions"];
    assert_eq!(Value::from_iter(names.map(|name| all[name].clone())), json!([16, 2, 0.0, null, null]));
    let counts = pick(&report["annotations"], &["warp_instructions", "thread_instructions"]);
    assert_eq!(counts[0], json!([28, 28 * 32 - 32]));
    assert!((all["simt_efficiency"].as_f64().unwrap() - 27.0 / 28.0).abs() < 1e-12);
    assert_eq!(counts[2], json!([12, 6 * 64 - 32]));
    assert!(summary.contains("\nrange second, 2 times: 2 launches, 18 warp instructions in"), "{summary}");
}

#[test]
fn a_finding_counts_only_in_the_ranges_where_it_happened() {
    let folder = nested();
    let summary = folder.run("k.toml --check race --report r.json --html r.html", 1).stdout;
    let report = folder.json("r.json");
    let findings: Vec<_> =
        (0..4).map(|range| pick(&report["annotations"][range]["findings"], &["kind", "count"])).collect();
    let half = report["findings"][0]["count"].as_u64().unwrap() / 2;
    assert_eq!(json!(findings), json!([[], [], [], [["race", half]]]));
    assert!(summary.contains("\n  race in racy at PTX line 34"), "{summary}");
    assert!(folder.read("r.html").contains(r#""launches":3,"message":"all""#));

    folder.run("k.toml --check race --suppress race --report r.json", 0);
    assert_eq!(folder.json("r.json")["annotations"][3]["findings"], json!([]));
}

#[test]
fn a_fault_ends_its_ranges_and_is_their_finding() {
    let folder = with_launches(&[("stop", "ranges = ['doomed']"), ("fill", "ranges = ['doomed']")]);
    folder.run("k.toml --report r.json --timeline t.json", 1);
    let range = &folder.json("r.json")["annotations"][0];
    assert!(range["end"].as_f64() > range["start"].as_f64());
    assert_eq!(pick(&range["findings"], &["kind", "kernel"]), json!([["trap", "stop"]]));
    assert!(paths(&folder.json("t.json")).contains(&"stream 0: doomed > stop".to_owned()));
}

#[test]
fn only_the_included_launches_are_watched() {
    let folder = nested();
    let finished =
        folder.run("k.toml -q --analyze coalescing --check race --nvtx-include all --report r.json", 0);
    let launches = folder.json("r.json")["launches"].clone();
    let sectors = launches.as_array().unwrap().iter().map(|it| it["metrics"]["global_store_sectors"].clone());
    assert_eq!((Value::from_iter(sectors), &*finished.stderr), (json!([8, 8, 0, null, null]), ""));

    folder.run("k.toml --check race --nvtx-include first --nvtx-include second", 1);
    folder.run("k.toml -q --check race --nvtx-include secnd", 0).complains("did you mean `second`?");
}

#[test]
fn a_ptx_file_has_a_timeline_and_bad_input_is_refused() {
    let folder = with_launches(&[("fill", "ranges = [1]")]);
    let launch = "k.ptx --kernel fill --grid 1 --block 1 --arg u32[1]";
    folder.run(&format!("{launch} --timeline t.json"), 0);
    assert_eq!(paths(&folder.json("t.json")), ["thread 1: launch fill", "stream 0: fill"]);
    let refused = folder.run(&format!("{launch} --timeline nowhere/t.json"), 2);
    refused.complains("can't write nowhere/t.json");
    assert_eq!(refused.stdout, "");
    folder.run("k.toml", 2).complains("expected a string, found an integer");
}

#[derive(Default)]
struct Log(Vec<String>);

impl TraceGenerator for Log {
    fn begin_launch(&mut self, launch: &LaunchInfo) {
        let ranges: Vec<_> = launch.caller.ranges.iter().map(|range| &*range.message).collect();
        self.0.push(format!("begin in {ranges:?}"));
    }

    fn record(&mut self, record: &Record) {
        let what = match record {
            Record::Marker(it) => {
                format!("{} {}", if it.edge == Edge::End { "pop" } else { "push" }, it.annotation.message)
            }
            Record::Work(work) => match &work.operation {
                Operation::Launch(grid) => format!("{} {}", grid.kernel, grid.lineage.id),
                other => panic!("{other:?}"),
            },
            other => panic!("{other:?}"),
        };
        self.0.push(format!("{what} on {} {:?}", record.object().kind(), record.object().id()));
    }
}

#[test]
fn generators_see_the_records_and_the_ranges_that_rust_opens() {
    let folder = with_launches(&[("fill", "ranges = ['planned']")]);
    let mut run = Run::new(&LaunchFile::load(folder.path("k.toml")).unwrap(), Options::default()).unwrap();
    let (mut log, mut timeline, mut report) = (Log::default(), Timeline::default(), Report::default());
    let generators: &mut [&mut dyn TraceGenerator] = &mut [&mut log, &mut timeline];
    assert_eq!(run.push_range("mine", generators), 0);
    run.next_launch(generators).unwrap().result.unwrap();
    assert_eq!([run.pop_range(generators), run.pop_range(generators)], [Some(0), None]);
    let expected = [
        "push mine on 2 [1, 1, 0]",
        "push planned on 2 [1, 1, 0]",
        r#"begin in ["mine", "planned"]"#,
        "fill 1 on 5 [0, 1, 0]",
        "pop planned on 2 [1, 1, 0]",
        "pop mine on 2 [1, 1, 0]",
    ];
    assert_eq!(log.0, expected);

    report.set_activity(&timeline);
    let annotations = pick(&json!(report)["annotations"], &["message", "kernels"]);
    assert_eq!(annotations, json!([["mine", ["fill"]], ["planned", ["fill"]]]));
}

#[test]
fn a_child_launch_is_in_its_parents_ranges_and_has_no_call() {
    let folder = Folder::with(&["child_launch.ptx", "child_launch.toml"]);
    let launches = folder.read("child_launch.toml").replace("[[launch]]", "[[launch]]\nranges = ['tree']");
    folder.write("child_launch.toml", launches);
    folder.run("child_launch.toml --report r.json --timeline t.json", 0);
    let (report, paths) = (folder.json("r.json"), paths(&folder.json("t.json")));
    assert_eq!(report["annotations"][0]["grid_ids"], json!([1, 2, 3, 4]));
    assert_eq!(pick(&report["launches"], &["origin", "parent_grid_id"])[1], json!(["gpu", 1]));
    let count = |start| paths.iter().filter(|path| path.starts_with(start)).count();
    assert_eq!(["thread 1: tree > ", "stream 0: tree > "].map(count), [1, 4]);
}
