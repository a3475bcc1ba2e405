//! Any text beside the samples is a launch file, or gets an error that can be shown.
#![no_main]

use ptxemu::LaunchFile;

const PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../ptx-samples/fuzzed.toml");

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    // It mustn't name a file outside that folder, by a slash or by an escape that spells one.
    if ["/", "\\u", "\\U", "\\x"].iter().any(|part| text.contains(part)) || text.contains('\0') {
        return;
    }
    if let Err(error) = LaunchFile::parse(PATH, &text) {
        assert!(error.to_string().starts_with("error"));
    }
});
