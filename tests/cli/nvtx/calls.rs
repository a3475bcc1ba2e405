//! NVTX's calls in a program that never uses CUDA.

use serde_json::{Value, json};

use super::{folder, pick};

/// The report and the warnings of a program.
fn run(source: &str) -> (Value, String) {
    let folder = folder();
    folder.build_client(source);
    let warnings = folder.run("exec --report r.json --timeline t.json -- ./app", 0).stderr;
    super::paths(&folder.json("t.json"));
    (folder.json("r.json"), warnings)
}

fn annotations(body: &str, keys: &[&str]) -> (Value, String) {
    let (report, warnings) = run(&format!("int main() {{ {body} }}"));
    (pick(&report["annotations"], keys), warnings)
}

#[test]
fn every_form_of_mark_and_range_is_in_its_place_in_the_tables() {
    let (found, warnings) = annotations(
        r#"NVTX(CORE2, 15, NULL);
        long narrow = create_domain("narrow"), wide = NVTX(CORE2, 13, L"wide λ");
        NVTX(CORE, 12, 1, "one"), NVTX(CORE2, 8, narrow, 1, "uno"), NVTX(CORE2, 9, wide, 1, L"ένα");
        mark_ex(EVENT("a", .category = 1)), mark("b"), NVTX(CORE, 3, L"c");
        end(NVTX(CORE, 4, EVENT("d", .category = 2))), end(start("e")), end(NVTX(CORE, 6, L"f"));
        NVTX(CORE, 8, EVENT("g")), push("h"), NVTX(CORE, 10, L"i"), pop(), pop(), pop();
        char text[] = "j";
        long j = register_string(narrow, text), k = NVTX(CORE2, 11, wide, L"k");
        text[0] = 'x';
        domain_mark(narrow, EVENT((void *)j, .message_type = 3, .category = 1));
        NVTX(CORE2, 3, wide, domain_start(wide, EVENT((void *)k, .message_type = 3, .category = 1)));
        domain_push(wide, EVENT(L"l", .message_type = 2, .category = 2)), domain_pop(wide);
        NVTX(CORE, 13, 2, L"named late");"#,
        &["message", "style", "domain", "category_name"],
    );
    let expected = json!([
        ["a", null, null, "one"],
        ["b", null, null, null],
        ["c", null, null, null],
        ["d", "start", null, "named late"],
        ["e", "start", null, null],
        ["f", "start", null, null],
        ["g", "push", null, null],
        ["h", "push", null, null],
        ["i", "push", null, null],
        ["j", null, "narrow", "uno"],
        ["k", "start", "wide λ", "ένα"],
        ["l", "push", "wide λ", null],
    ]);
    assert_eq!((found, &*warnings), (expected, ""));
}

#[test]
fn payloads_and_colours_keep_their_values() {
    let (found, warnings) = annotations(
        r#"mark_ex(EVENT("", .payload_type = 1, .payload.u64 = -1, .color_type = 1, .color = 0xff));
        mark_ex(EVENT("", .payload_type = 2, .payload.i64 = INT64_MIN, .color = 0xff));
        mark_ex(EVENT("", .payload_type = 3, .payload.f64 = 0.1));
        mark_ex(EVENT("", .payload_type = 4, .payload.u64 = -1));
        mark_ex(EVENT("", .payload_type = 5, .payload.i32 = -7));
        mark_ex(EVENT("", .payload_type = 6, .payload.f32 = 0.1f));
        mark_ex(EVENT("", .payload_type = 6, .payload.f32 = -1 / 0.0f));
        mark_ex(EVENT("", .payload_type = 77));"#,
        &["payload", "color"],
    );
    let payload = |kind, value| json!({ "type": kind, "value": value });
    let expected = json!([
        [payload("u64", json!(u64::MAX)), "0x000000ff"],
        [payload("i64", json!(i64::MIN)), null],
        [payload("f64", json!(0.1)), null],
        [payload("u32", json!(u32::MAX)), null],
        [payload("i32", json!(-7)), null],
        [payload("f32", json!(0.1)), null],
        [payload("f32", json!("-inf")), null],
        [null, null],
    ]);
    assert_eq!(found, expected);
    assert!(warnings.contains("payloads of type 0x4d aren't supported"), "{warnings}");
}

#[test]
fn attributes_are_read_as_far_as_their_size_and_bad_strings_do_no_harm() {
    let (found, warnings) = annotations(
        r#"#define SIZED(v, s) EVENT("text", .version = v, .size = s, .category = 7, .color_type = 1, .color = 9)
        mark_ex(SIZED(1, 48)), mark_ex(SIZED(9, 4000)), mark_ex(SIZED(3, 47)), mark_ex(SIZED(3, 12));
        mark_ex(SIZED(0, 48)), mark_ex(SIZED(3, 0)), mark_ex(NULL);
        mark(NULL), mark_ex(EVENT(NULL, .message_type = 2)), mark_ex(EVENT("x", .message_type = 8));
        mark_ex(EVENT((void *)12345, .message_type = 3)), mark("a\xff\"\n"), NVTX(CORE, 3, L"b\xd800");"#
            .replacen('#', "\n#", 1)
            .as_str(),
        &["message", "category", "color"],
    );
    let (whole, empty) = (json!(["text", 7, "0x00000009"]), json!(["", 0, null]));
    let expected = json!([
        whole,
        whole,
        ["", 7, "0x00000009"],
        ["", 7, null],
        empty,
        empty,
        empty,
        empty,
        empty,
        empty,
        empty,
        ["a\u{fffd}\"\n", 0, null],
        ["b\u{fffd}", 0, null],
    ]);
    assert_eq!(found, expected);
    assert_eq!(warnings.lines().count(), 2, "{warnings}");
}

#[test]
fn each_thread_and_domain_has_its_own_stack() {
    let (report, _) = run(r#"long job;
        void *other(void *_) { assert(pop() == -1 && push("left open") == 0); end(job); return 0; }
        void *later(void *_) { assert(pop() == -1); return 0; }
        __attribute__((destructor)) void last(void) { assert(pop() == 0); }
        int main() {
            long io = create_domain("io");
            job = start("job");
            assert(push("a") == 0 && domain_push(io, EVENT("b")) == 0 && push("c") == 1);
            on_a_thread(other), on_a_thread(later);
            assert(domain_pop(io) == 0 && domain_pop(io) == -1 && pop() == 1);
            end(job), end(0), end(999);
        }"#);
    let ranges = report["annotations"].as_array().unwrap();
    let ended: Vec<_> = ranges.iter().map(|range| range["end"].is_f64()).collect();
    assert_eq!(ended, [true, true, true, true, false]);
    assert_eq!(ranges[0]["end_object_id"], ranges[4]["object_id"]);
    assert_ne!(ranges[0]["end_object_id"]["thread"], ranges[0]["object_id"]["thread"]);
}

#[test]
fn a_domain_goes_with_its_last_holder_and_takes_its_objects_along() {
    let (report, warnings) = run(r#"int main() {
            long io = create_domain("io"), string = register_string(io, "s");
            assert(create_domain("io") == io && register_string(io, "s") == string);
            NVTX(CORE2, 7, create_resource(NULL, RESOURCE(0x10001, 16, "freed")));
            create_resource(NULL, RESOURCE(0x10003, gettid(), "kept"));
            long resource = create_resource(io, RESOURCE(0x10002, 32, "swept"));
            domain_push(io, EVENT("pushed")), domain_start(io, EVENT("started"));
            destroy_domain(io), domain_mark(io, EVENT("still there")), destroy_domain(io);
            destroy_domain(io), destroy_domain(NULL), NVTX(CORE2, 7, resource), domain_mark(io, EVENT("gone"));
            assert(domain_push(io, EVENT("gone")) == -1 && domain_pop(io) == -1 && create_domain("io") != io);
            NVTX(CORE, 14, gettid(), "by id"), NVTX(CORE, 15, pthread_self(), L"by pthread");
        }"#);
    let (annotations, names) = (&report["annotations"], &report["names"]);
    assert_eq!(pick(annotations, &["message"]), json!([["pushed"], ["started"], ["still there"]]));
    let last_use = annotations[2]["time"].as_f64();
    assert!([&annotations[0], &annotations[1], &names[2]].iter().all(|it| it["end"].as_f64() > last_use));
    assert!(names[0]["end"].is_f64() && names[1]["end"].is_null());

    let thread = &annotations[0]["object_id"];
    let process = json!({ "process": thread["process"] });
    let expected = json!([
        ["resource", "freed", null, 0x10001, process],
        ["resource", "kept", null, 0x10003, thread],
        ["resource", "swept", "io", 0x10002, process],
        ["thread", "by id", null, null, thread],
        ["thread", "by pthread", null, null, thread],
    ]);
    assert_eq!(pick(names, &["object", "name", "domain", "type", "object_id"]), expected);
    assert_eq!(warnings.lines().count(), 1, "{warnings}");
}

#[test]
fn a_forked_child_has_its_own_copies_of_the_open_ranges() {
    let (report, _) = run(r#"volatile int is_over;
        void *busy(void *_) { while (!is_over) end(0); return 0; }
        int main() {
            pthread_t thread;
            push("outer"), pthread_create(&thread, NULL, busy, NULL);
            for (int round = 0, status; round < 8; round++) {
                if (!fork()) _exit(!(push("child") == 1 && pop() == 1 && pop() == 0));
                assert(wait(&status) > 0 && status == 0);
            }
            is_over = 1, pthread_join(thread, NULL);
        }"#);
    let ranges = report["annotations"].as_array().unwrap();
    assert_eq!((ranges.len(), &ranges[0]["end"]), (17, &Value::Null));
    for pair in ranges[1..].chunks(2) {
        assert_eq!(pick(&json!(pair), &["message"]), json!([["outer"], ["child"]]));
        let id = &pair[0]["end_object_id"];
        assert!(id["process"] != ranges[0]["object_id"]["process"] && id["thread"] == id["process"]);
    }
}

#[test]
fn a_fork_while_another_thread_makes_marks_does_not_hang() {
    let folder = folder();
    folder.build_client(
        r#"volatile int is_over;
        void *busy(void *_) { while (!is_over) mark("busy"); return 0; }
        int main() {
            pthread_t thread;
            pthread_create(&thread, NULL, busy, NULL);
            for (int round = 0, status; round < 50; round++) {
                if (!fork()) alarm(60), mark("child"), _exit(0);
                assert(wait(&status) > 0 && status == 0);
            }
            is_over = 1, pthread_join(thread, NULL);
        }"#,
    );
    folder.run("exec --timeline t.json -- ./app", 0);
    assert_eq!(folder.read("t.json").matches(r#""name":"child""#).count(), 50);
}
