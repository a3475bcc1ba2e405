//! Ranges and names around a program's work.

use serde_json::{Value, json};

use super::{folder, paths, pick};
use crate::Folder;

/// Two threads share a stream, with ranges that cross.
fn crossing() -> Folder {
    let folder = folder();
    folder.build_client(
        r#"long job;
        void *worker(void *_) {
            NVTX(CORE, 14, gettid(), "worker"), cuCtxSetCurrent(context);
            launch("split"), end(job);
            return 0;
        }
        int main() {
            long io = create_domain("io"), host;
            start_cuda();
            NVTX(CORE, 14, gettid(), "main"), NVTX(CUDA, 5, stream, "queue");
            job = start("job"), push("solve"), launch("fill");
            on_a_thread(worker);
            domain_push(io, EVENT("crossing")), launch("test"), pop();
            launch("racy"), domain_pop(io);
            OK(cuMemsetD32_v2(buffer, 7, 4) || cuMemcpyDtoH_v2(&host, buffer, 8));
        }"#,
    );
    folder
}

#[test]
fn work_belongs_to_the_ranges_in_which_it_was_asked_for() {
    let folder = crossing();
    folder.run("exec --report r.json --timeline t.json -- ./app", 0);
    let (report, timeline) = (folder.json("r.json"), folder.json("t.json"));
    assert_eq!(
        pick(&report["annotations"], &["message", "kernels"]),
        json!([["job", ["fill", "split"]], ["solve", ["fill", "test"]], ["crossing", ["test", "racy"]]])
    );
    let (worker, queue) = (&report["names"][2]["object_id"], &report["names"][1]["object_id"]);
    assert_eq!(
        pick(&report["launches"], &["process", "host_thread", "blocking", "object_id", "origin"])[1],
        json!([worker["process"], worker["thread"], false, queue, "cpu"])
    );

    let paths = paths(&timeline);
    let on = |track: &str| Vec::from_iter(paths.iter().filter_map(|path| path.strip_prefix(track)));
    let queue = ["job", "job > solve", "job > solve > fill", "job > split", "solve", "solve > crossing"];
    assert_eq!(
        on("queue: "),
        [&queue[..], &["solve > crossing > test", "crossing", "crossing > racy"]].concat()
    );
    let main = ["solve", "solve > launch fill", "solve > launch test", "launch racy"];
    assert_eq!(on("main: "), [&main[..], &["request memset", "request copy"]].concat());
    assert_eq!(on("worker: "), ["launch split"]);

    let having = |key, value| {
        let events = timeline["traceEvents"].as_array().unwrap().iter();
        Value::from_iter(events.filter(|event| event[key] == value).cloned())
    };
    assert_eq!(pick(&having("ph", "b"), &["name"]), json!([["job"], ["crossing"]]));
    let (memset, copy) = (&having("cat", "memset")[0], &having("cat", "copy")[0]);
    assert_eq!(json!([memset["args"]["bytes"], memset["args"]["value"]]), json!([16, 7]));
    assert_eq!(
        json!([copy["name"], copy["args"]["bytes"], copy["args"]["blocking"]]),
        json!(["copy device to host", 8, true])
    );
}

#[test]
fn ranges_get_their_totals_and_findings_and_choose_what_is_watched() {
    let folder = crossing();
    let summary =
        folder.run("exec --analyze coalescing --check race --report r.json --html r.html -- ./app", 1).stderr;
    assert!(summary.contains("range io@crossing: 2 launches"), "{summary}");
    assert!(folder.read("r.html").contains(r#""launches":2,"message":"crossing""#));
    let figures = |range: &Value| {
        json!([range["metrics"]["global_store_sectors"], pick(&range["findings"], &["kind"])])
    };
    let ranges =
        || Value::from_iter(folder.json("r.json")["annotations"].as_array().unwrap().iter().map(figures));
    assert_eq!(ranges(), json!([[8, []], [8, []], [2, [["race"]]]]));

    // `test` reads what `fill` wrote, although no checker watched that.
    folder
        .run("exec --analyze coalescing --check init --nvtx-include io@crossing --report r.json -- ./app", 0);
    assert_eq!(ranges(), json!([[null, []], [0, []], [2, []]]));
    folder.run("exec --check race --nvtx-include solve -- ./app", 0);
    folder
        .run("exec --check race --nvtx-include @crossing -- ./app", 0)
        .complains("no launch was in a range `@crossing`");
}

#[test]
fn the_drivers_and_the_runtimes_objects_can_be_named() {
    let folder = folder();
    folder.build_client(
        r#"int main() {
            void *event;
            start_cuda(), cuEventCreate(&event, 0);
            void *driver[] = {0, context, stream, event}, *runtime[] = {0, stream, event};
            for (int i = 0; i < 4; i++) NVTX(CUDA, 2 * i + 1, driver[i], "a"), NVTX(CUDA, 2 * i + 2, driver[i], L"b");
            for (int i = 0; i < 3; i++) NVTX(CUDART, 2 * i + 1, runtime[i], "c"), NVTX(CUDART, 2 * i + 2, runtime[i], L"d");
            create_resource(NULL, RESOURCE(0x50001, NULL, "default"));
            NVTX(CUDA, 5, &event, "no stream"), NVTX(CUDA, 1, 9, "no device");
            launch("fill"), stream = NULL, launch("split");
        }"#,
    );
    folder.run("exec --report r.json --timeline t.json -- ./app", 0).complains("\"no stream\" is ignored");
    let report = folder.json("r.json");
    let [stream, default] = [0, 1].map(|launch| &report["launches"][launch]["object_id"]);
    let (device, context) = (json!({ "device": 0 }), json!({ "device": 0, "context": stream["context"] }));
    let driver = [("device", &device), ("context", &context), ("stream", stream), ("event", &context)];
    let both = |names: [&'static str; 2]| {
        move |(object, id): (&str, &Value)| names.map(|name| json!([object, name, id]))
    };
    let runtime = [driver[0], driver[2], driver[3]].map(both(["c", "d"]));
    let expected = driver.map(both(["a", "b"])).into_iter().chain(runtime).flatten();
    let expected: Value = expected.chain([json!(["resource", "default", default])]).collect();
    assert_eq!(pick(&report["names"], &["object", "name", "object_id"]), expected);

    let paths = paths(&folder.json("t.json"));
    assert!(["d: fill", "default: split"].iter().all(|path| paths.iter().any(|it| it == path)), "{paths:?}");
    assert!(folder.read("t.json").contains(r#""args":{"name":"d, b"}"#));
}

#[test]
fn the_timeline_has_every_process_even_one_that_crashes() {
    let folder = folder();
    folder.build_client(
        r#"int main(int count, char **words) {
            push(words[1]), start_cuda(), launch("fill"), cuCtxSynchronize();
            if (count > 2) raise(SIGKILL);
            pop();
        }"#,
    );
    folder.write("both.sh", "./app one; ./app two crash");
    folder.run("exec --report r.json --timeline t.json -- sh both.sh", 137);
    let ranges = folder.json("r.json")["annotations"].clone();
    assert_eq!(pick(&ranges, &["message", "kernels"]), json!([["one", ["fill"]], ["two", ["fill"]]]));
    assert!(ranges[0]["end"].as_f64() < ranges[1]["start"].as_f64() && ranges[1]["end"].is_null());
    let paths = paths(&folder.json("t.json"));
    let kernels: Vec<_> = paths.iter().filter(|path| path.ends_with("> fill")).collect();
    assert_eq!(kernels.len(), 2, "{paths:?}");
    assert!(
        folder.read("t.json").contains(r#""never_ended":true"#)
            && folder.read("t.json").contains("app two crash")
    );
}

#[test]
fn a_plugin_sees_every_record_and_each_launchs_ranges() {
    let folder = crossing();
    folder.compile(
        r#"#include <stdio.h>
        #include "ptxemu_plugin.h"
        static char text[1000], *next = text;
        static unsigned counts[6], objects[6];
        static ptxemu_error begin(void *state, const ptxemu_launch *launch, uint32_t *needs) {
            for (unsigned i = 0; i < launch->caller.range_count; i++)
                next += sprintf(next, "%s/", launch->caller.ranges[i].message);
            next += sprintf(next, "%s#%d ", launch->kernel, (int)launch->grid_id);
            return NULL;
        }
        static ptxemu_error record(void *state, const ptxemu_record *record) {
            counts[record->kind]++, objects[record->kind] = record->object_kind;
            return NULL;
        }
        static ptxemu_error finish(void *state, const char **said) {
            for (int kind = 1; kind < 6; kind++) next += sprintf(next, " %u of %u", counts[kind], objects[kind]);
            *said = text;
            return NULL;
        }
        const ptxemu_plugin *ptxemu_plugin_entry(void) {
            static const ptxemu_plugin plugin = {PTXEMU_ABI, .begin_launch = begin, .record = record, .finish = finish};
            return &plugin;
        }"#,
    );
    let finished = folder.run("exec --plugin plugin.so --nvtx-include solve -- ./app", 0);
    finished.complains("job/solve/fill#1 solve/crossing/test#3  4 of 5 1 of 5 1 of 5 6 of 2 3 of 2\n");
}
