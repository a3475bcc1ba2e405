//! Any text parses or gets an error, and what parses is printed as text that gives the same module.
//! Linking it gives an error, or text that parses.
#![no_main]

mod tokens;

use ptxemu::parser::cfg::Cfg;
use ptxemu::parser::image::Unit;
use ptxemu::parser::link::link;
use ptxemu::parser::parse;

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    tokens::mutate(data, size, most, seed)
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    match parse(&text) {
        Err(error) => assert!(text.get(error.span.start as usize..error.span.end as usize).is_some()),
        Ok(module) => {
            for cfg in module.functions.iter().filter_map(|function| function.body.as_ref()).map(Cfg::new) {
                assert_eq!(cfg.weak_topological_order().first(), Some(&0));
                assert_eq!(cfg.immediate_post_dominators().len(), cfg.blocks().len());
            }
            let printed = module.to_string();
            assert_eq!(parse(&printed).expect("printed text parses").to_string(), printed);
            // Its twin gives way in every visible name, and the linker must rename all the others.
            let twins =
                [&*text, &text.replace(".visible", ".weak")].map(|text| Unit::new(None, text.to_owned()));
            if let Ok(linked) = link(&twins) {
                parse(&linked).expect("linked text parses");
            }
        }
    }
});
