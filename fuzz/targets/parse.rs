//! Any text parses or gets an error, and what parses is printed as text that gives the same module.
#![no_main]

use ptxemu::parser::cfg::Cfg;
use ptxemu::parser::parse;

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
        }
    }
});
