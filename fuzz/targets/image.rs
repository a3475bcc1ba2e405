//! Any bytes give the PTX of a fatbin, an ELF file or an archive, or an error.
#![no_main]

use ptxemu::parser::image;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    _ = image::length(|wanted| &bytes[..wanted.min(bytes.len())]);
    assert!(!image::extract(bytes).is_ok_and(|units| units.is_empty()));
});
