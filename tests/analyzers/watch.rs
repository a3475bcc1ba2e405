//! Watchpoints.

use ptxemu::trace::analyzers::{Analysis, Watch, Watchpoint};

use crate::{analyze, assert_counts, kernel, listing, sample};

fn named(name: &str, offset: u64, bytes: Option<u64>) -> Watchpoint {
    Watchpoint::new(Some(name.to_owned()), offset, bytes)
}

fn labels(analysis: &Analysis) -> Vec<&str> {
    listing::<0>(analysis, "accesses").into_iter().map(|(label, _)| label).collect()
}

#[test]
fn accesses_that_overlap_the_bytes_are_listed_in_order() {
    // The last byte of element 300, and the first of the next.
    let watch = analyze(Watch::new(vec![named("y", 1203, Some(2))], 10), &sample("saxpy"));
    assert_eq!(
        labels(&watch),
        [
            "block (1,0,0) thread (44,0,0) loads 4 bytes at y+1200",
            "block (1,0,0) thread (45,0,0) loads 4 bytes at y+1204",
            "block (1,0,0) thread (44,0,0) stores 4 bytes at y+1200",
            "block (1,0,0) thread (45,0,0) stores 4 bytes at y+1204",
        ]
    );
}

#[test]
fn accesses_past_the_limit_are_counted_all_the_same() {
    let watch = analyze(Watch::new(vec![named("x", 0, None), named("y", 0, None)], 3), &sample("saxpy"));
    assert_counts(&watch, &[("watched_loads", 2000), ("watched_stores", 1000)]);
    assert_eq!(labels(&watch).len(), 3);
    assert!(watch.headline.unwrap().ends_with("only the first 3 are listed"));
}

#[test]
fn a_shared_variable_is_watched_in_every_block() {
    let body = "red.shared.add.u32 [tile+8], 1; st.shared.u32 [tile+12], t; st.global.u32 [x+8], t;";
    let watch = Watch::new(vec![named("tile", 8, Some(4)), named("absent", 0, None)], 10);
    let watch = analyze(watch, &kernel("grid = 2, block = 1, cluster = 2", body));
    assert_eq!(
        labels(&watch),
        [
            "block (0,0,0) thread (0,0,0) updates 4 bytes at tile+8",
            "block (1,0,0) thread (0,0,0) updates 4 bytes at tile+8"
        ]
    );
    assert!(watch.headline.unwrap().ends_with("no bytes for 1 watchpoint"));
}

#[test]
fn an_address_needs_no_name() {
    let by_name = analyze(Watch::new(vec![named("x", 40, Some(1))], 10), &sample("saxpy"));
    let (_, [.., address]) = listing::<7>(&by_name, "accesses")[0];
    let watch = analyze(Watch::new(vec![Watchpoint::new(None, address + 3, None)], 10), &sample("saxpy"));
    assert_eq!(labels(&watch), [format!("block (0,0,0) thread (10,0,0) loads 4 bytes at {address:#x}")]);
}
