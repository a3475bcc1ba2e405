//! The frozen files of `tests/stored`. Those that ptxemu reads must open, and what it writes must keep their fields.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use parquet::file::reader::{FileReader, SerializedFileReader};
use serde_json::Value;

use crate::Folder;

/// The members whose values tell one sort of record from another.
const TAGS: [&str; 5] = ["type", "ph", "cat", "kind", "object"];

fn frozen(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored/1").join(name)
}

fn text(path: &Path) -> String {
    fs::read_to_string(path).unwrap()
}

/// It holds copies of these frozen files.
fn copies(names: &[&str]) -> Folder {
    let folder = Folder::with(&[]);
    names.iter().for_each(|name| folder.write(name, text(&frozen(name))));
    folder
}

/// Checks that today's file of that name has every field that `fields` finds in the frozen one.
#[track_caller]
fn keeps_fields(folder: &Folder, name: &str, fields: fn(&Path) -> BTreeSet<String>) {
    let (old, new) = (fields(&frozen(name)), fields(&folder.path(name)));
    assert!(old.len() > 5, "{name} has only {old:?}");
    let lost: Vec<_> = old.difference(&new).collect();
    assert!(lost.is_empty(), "{name} has lost {lost:#?}");
}

/// Adds the path to each value, and its type. A null may become anything.
fn add_fields(value: &Value, path: String, fields: &mut BTreeSet<String>) {
    match value {
        Value::Object(members) => {
            let tags: Vec<_> = TAGS.iter().filter_map(|&tag| members.get(tag)?.as_str()).collect();
            members
                .iter()
                .for_each(|(key, member)| add_fields(member, format!("{path}{tags:?}.{key}"), fields));
        }
        Value::Array(items) => items.iter().for_each(|item| add_fields(item, format!("{path}/item"), fields)),
        Value::String(_) => _ = fields.insert(format!("{path}: string")),
        Value::Number(_) => _ = fields.insert(format!("{path}: number")),
        Value::Bool(_) => _ = fields.insert(format!("{path}: boolean")),
        Value::Null => {}
    }
    fields.insert(path);
}

/// Of one JSON value, or one on each line.
fn json_fields(path: &Path) -> BTreeSet<String> {
    let mut fields = BTreeSet::new();
    for value in serde_json::Deserializer::from_str(&text(path)).into_iter() {
        add_fields(&value.unwrap(), String::new(), &mut fields);
    }
    fields
}

/// Each key of a text trace, after its line's first word.
fn text_fields(path: &Path) -> BTreeSet<String> {
    let of_line = |line: &str| {
        let words = line.split(" | ").next().unwrap().split(' ');
        let keys: Vec<_> = words.map(|word| word.split('=').next().unwrap()).collect();
        Vec::from_iter(keys.iter().map(|key| format!("{} {key}", keys[0])))
    };
    text(path).lines().flat_map(of_line).collect()
}

/// Its columns with their types, and the fields of its metadata. Every row must be readable.
fn parquet_fields(path: &Path) -> BTreeSet<String> {
    let reader = SerializedFileReader::new(File::open(path).unwrap()).unwrap();
    assert_eq!(reader.get_row_iter(None).unwrap().map(Result::unwrap).count(), 15);
    let metadata = reader.metadata().file_metadata();
    let columns = metadata.schema_descr().columns().iter();
    let mut fields =
        columns.map(|it| format!("{}: {} {}", it.path(), it.physical_type(), it.converted_type())).collect();
    for entry in metadata.key_value_metadata().unwrap() {
        let value = serde_json::from_str(entry.value.as_ref().unwrap()).unwrap();
        add_fields(&value, entry.key.clone(), &mut fields);
    }
    fields
}

#[test]
fn launch_files_and_captures_meet_their_expectations() {
    for (name, ending) in [("launch.toml", "met: 9 of 9\n"), ("capture/launch.toml", "met: 1 of 1\n")] {
        let output = Folder::with(&[]).command("run").arg(frozen(name)).output().unwrap();
        assert!(crate::Finished::new(output, 0).stdout.ends_with(ending), "{name}");
    }
}

#[test]
fn reports_can_be_compared() {
    let folder = copies(&["report.json", "program-report.json"]);
    let said = folder.run("diff report.json program-report.json", 0).stdout;
    for part in [
        "tiles -> fill:",
        "grid [2, 1, 1] (1 run)",
        "15 ->",
        "stop:\n  only in the second",
        "- race: ",
        "+ trap: ",
    ] {
        assert!(said.contains(part), "no {part:?} in:\n{said}");
    }
    let changed =
        folder.read("report.json").replace("\"global_store_sectors\": 2", "\"global_store_sectors\": 3");
    folder.write("changed.json", changed);
    let said = folder.run("diff report.json changed.json", 0).stdout;
    assert_eq!(said, "tiles:\n  global_store_sectors  2 -> 3  +50.0%\n");
}

#[test]
fn a_later_format_is_refused_by_its_number() {
    let folder = Folder::with(&[]);
    folder.write("a.toml", "format = 99\nnovelty = true");
    folder
        .run("run a.toml", 2)
        .complains("this is format 99, and this ptxemu reads launch files of format 1");
    folder.write("a.json", r#"{"format": 99, "launches": "novel"}"#);
    folder
        .run("diff a.json a.json", 2)
        .complains("a.json has format 99, and this ptxemu reads reports of format 1");
}

#[test]
fn the_report_the_timeline_and_the_coverage_keep_their_fields() {
    let folder = copies(&["tiles.ptx", "tiles.toml"]);
    let files = "--report report.json --timeline timeline.json --lcov coverage.info";
    folder.run(&format!("run tiles.toml --blocks 1 --analyze all --check all --watch spread {files}"), 1);
    keeps_fields(&folder, "report.json", json_fields);
    keeps_fields(&folder, "timeline.json", json_fields);
    keeps_fields(&folder, "coverage.info", |path| text(path).lines().map(str::to_owned).collect());
}

#[test]
fn traces_keep_their_fields() {
    let folder = copies(&["tiles.ptx", "tiles.toml"]);
    for name in ["trace.txt", "trace.jsonl", "trace.parquet"] {
        folder.run(&format!("run tiles.toml --blocks 1 --trace-values --trace-warps 0 --trace {name}"), 0);
    }
    keeps_fields(&folder, "trace.txt", text_fields);
    keeps_fields(&folder, "trace.jsonl", json_fields);
    keeps_fields(&folder, "trace.parquet", parquet_fields);
}

#[cfg(has_exec)]
#[test]
fn the_files_of_a_program_keep_their_fields() {
    let folder = crate::nvtx::folder();
    folder.build_client(&text(&frozen("program.c")));
    let files = "--report program-report.json --timeline program-timeline.json";
    folder.run(&format!("exec --capture saved --capture-limit 1 {files} -- ./app"), 0);
    keeps_fields(&folder, "program-report.json", json_fields);
    keeps_fields(&folder, "program-timeline.json", json_fields);
    assert!(folder.read("saved/0001-fill/launch.toml").starts_with("format = 1\n"));
}
