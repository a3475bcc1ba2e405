//! NVTX, ranges and the timeline. `tests/outputs` has Perfetto read one.

#[cfg(has_exec)]
mod calls;
mod launch_files;
#[cfg(has_exec)]
mod programs;

use serde_json::Value;

use crate::Folder;

/// It holds `k.ptx`.
pub(crate) fn folder() -> Folder {
    let folder = Folder::with(&[]);
    folder.write("k.ptx", include_str!("k.ptx"));
    folder
}

/// For each entry of a list, its values of these keys.
fn pick(list: &Value, keys: &[&str]) -> Value {
    let row = |entry: &Value| Value::from_iter(keys.iter().map(|key| entry[key].clone()));
    list.as_array().unwrap().iter().map(row).collect()
}

/// Each complete event of a timeline, as its track's name and the names of the events around it, by the format's rule
/// that those of one track nest.
fn paths(timeline: &Value) -> Vec<String> {
    let events = timeline["traceEvents"].as_array().unwrap();
    let track = |event: &Value| [event["pid"].as_u64(), event["tid"].as_u64()].map(Option::unwrap);
    let span = |event: &Value| {
        let start = event["ts"].as_f64().unwrap();
        (start, start + event["dur"].as_f64().unwrap())
    };
    let mut slices: Vec<_> = events.iter().filter(|event| event["ph"] == "X").collect();
    slices.sort_by(|one, other| {
        let key = |event| (track(event), span(event).0, -span(event).1);
        key(one).partial_cmp(&key(other)).unwrap()
    });
    let (mut open, mut paths) = (Vec::<&Value>::new(), Vec::new());
    for slice in slices {
        open.retain(|outer| track(outer) == track(slice) && span(outer).1 > span(slice).0);
        assert!(open.iter().all(|outer| span(slice).1 <= span(outer).1), "{slice} crosses one of {open:?}");
        open.push(slice);
        let named =
            events.iter().find(|event| event["name"] == "thread_name" && track(event) == track(slice));
        let names: Vec<_> = open.iter().map(|event| event["name"].as_str().unwrap()).collect();
        paths.push(format!("{}: {}", named.unwrap()["args"]["name"].as_str().unwrap(), names.join(" > ")));
    }
    paths
}

#[cfg(has_exec)]
impl Folder {
    /// Builds `app` from C that has `client.h`.
    pub(crate) fn build_client(&self, source: &str) {
        self.write("client.h", include_str!("client.h"));
        self.write("app.c", format!("#include \"client.h\"\n{source}"));
        self.run("exec -- cc app.c -o app -lcuda -ldl -lpthread", 0);
    }
}
