use std::collections::BTreeSet;

use fastrand::Rng;
use ptxemu_parser::cfg::Cfg;
use ptxemu_parser::parse;

use crate::{in_kernel, last_body, parsed};

fn graph(statements: &str) -> Cfg {
    Cfg::new(last_body(&parse(&in_kernel(statements)).unwrap()))
}

/// Each block's instructions, its successors, and an `x` if it exits.
fn outline(statements: &str) -> String {
    let cfg = graph(statements);
    let blocks = cfg.blocks().iter().map(|block| {
        format!("{:?}{:?}{}", block.instructions, block.successors, if block.exits { "x" } else { "" })
    });
    blocks.collect::<Vec<_>>().join(" ")
}

#[test]
fn blocks() {
    assert_eq!(outline(""), "0..0[]x");
    assert_eq!(outline("x; unused: call at; x; unused_too:"), "0..3[]x");
    assert_eq!(outline("@p ret; @p trap; exit; x;"), "0..1[1]x 1..2[2]x 2..3[]x 3..4[]x");
    assert_eq!(outline("x; L: x; @p bra L;"), "0..1[1] 1..3[1]x");
    assert_eq!(outline("@p bra L; L: bra L;"), "0..1[1] 1..2[1]");
    assert_eq!(outline("@p bra end; x; end:"), "0..1[1, 2]x 1..2[2]x 2..2[]x");
    assert_eq!(
        outline("T: .branchtargets B, A, B; brx.idx %r1, T; x; A: x; B: ret;"),
        "0..1[2, 3] 1..2[2] 2..3[3] 3..4[]x"
    );
    assert_eq!(outline("T: .branchtargets A; x; A: ret;"), "0..2[]x");
}

#[test]
fn block_of() {
    let cfg = graph("x; @p bra end; x; x; end:");
    assert_eq!([0, 1, 2, 3, 4].map(|instruction| cfg.block_of(instruction)), [0, 0, 1, 1, 2]);
}

#[test]
fn a_loop_is_contiguous_and_the_rest_keeps_the_order_of_the_text() {
    let side_exit = "head: @p bra latch; x; bra done; latch: @p bra head; x; done: ret; ret;";
    assert_eq!(graph(side_exit).weak_topological_order(), [0, 2, 1, 3, 4]);
    let arm_out_of_line = "@p bra cold; x; join: ret; cold: x; bra join;";
    assert_eq!(graph(arm_out_of_line).weak_topological_order(), [0, 1, 3, 2]);
}

#[test]
fn dot() {
    let mut module = parsed(&in_kernel("L: mov.b64 at, {%r1, %r2}; @p bra L; @!p ret; bra end; end:"));
    module.functions[0].name = r#"k<"&\n">"#.to_owned();
    insta::assert_snapshot!(Cfg::new(last_body(&module)).to_dot(&module, &module.functions[0]));
}

/// Any shape at all: irreducible, with endless loops and with unreachable blocks.
fn random_graph(seed: u64) -> Cfg {
    let mut rng = Rng::with_seed(seed);
    let count = rng.usize(1..16);
    let block = |index| {
        let [a, b, c] = [(); 3].map(|()| rng.usize(..=count));
        match rng.u8(..10) {
            0 => format!("L{index}: ret;"),
            1 => format!("L{index}: @p ret;"),
            2 => format!("L{index}: bra L{a};"),
            3 | 4 => format!("T{index}: .branchtargets L{a}, L{b}, L{c}; L{index}: brx.idx %r1, T{index};"),
            _ => format!("L{index}: @p bra L{a};"),
        }
    };
    graph(&format!("{} L{count}:", (0..count).map(block).collect::<String>()))
}

/// The blocks that `start` reaches, itself included, through those that are `allowed`.
fn reach(cfg: &Cfg, start: usize, allowed: impl Fn(usize) -> bool) -> BTreeSet<usize> {
    let (mut reached, mut pending) = (BTreeSet::new(), vec![start]);
    while let Some(block) = pending.pop() {
        if allowed(block) && reached.insert(block) {
            pending.extend(&cfg.blocks()[block].successors);
        }
    }
    reached
}

/// Checks the definition: the order splits into strongly connected components with no edge back to an earlier
/// one, and so does each of those without its first block. Of the components that could come next, the one
/// whose first block is earliest in the text does.
fn check_order(cfg: &Cfg, order: &[usize], seed: u64) {
    let reaches = |from, to| reach(cfg, from, |block| order.contains(&block)).contains(&to);
    let components: Vec<&[usize]> = order.chunk_by(|&a, &b| reaches(a, b) && reaches(b, a)).collect();
    for (index, component) in components.iter().enumerate() {
        for (distance, later) in components[index + 1..].iter().enumerate() {
            assert!(!reaches(later[0], component[0]), "seed {seed}: an edge goes back");
            let must_wait =
                components[index..=index + distance].iter().any(|other| reaches(other[0], later[0]));
            assert!(must_wait || component[0] < later[0], "seed {seed}: out of text order");
        }
        check_order(cfg, &component[1..], seed);
    }
}

#[test]
fn weak_topological_order_meets_its_definition() {
    for seed in 0..1000 {
        let cfg = random_graph(seed);
        let mut order = cfg.weak_topological_order();
        assert_eq!(order[0], 0, "seed {seed}");
        check_order(&cfg, &order, seed);
        order.sort_unstable();
        assert!(reach(&cfg, 0, |_| true).into_iter().eq(order), "seed {seed}");
    }
}

#[test]
fn post_dominators_agree_with_brute_force() {
    for seed in 0..1000 {
        let cfg = random_graph(seed);
        let all = 0..cfg.blocks().len();
        let exits_without = |from, removed: Option<usize>| {
            reach(&cfg, from, |block| Some(block) != removed).iter().any(|&block| cfg.blocks()[block].exits)
        };
        let strict = |block| {
            let cuts = |&other: &usize| other != block && !exits_without(block, Some(other));
            if exits_without(block, None) { all.clone().filter(cuts).collect() } else { Vec::new() }
        };
        let strict: Vec<Vec<usize>> = all.clone().map(strict).collect();
        let nearest = strict.iter().map(|set| set.iter().copied().max_by_key(|&other| strict[other].len()));
        assert_eq!(cfg.immediate_post_dominators(), nearest.collect::<Vec<_>>(), "seed {seed}");
    }
}

#[test]
fn a_hundred_thousand_blocks_of_nested_loops() {
    const LOOPS: usize = 50_000;
    let headers = (0..LOOPS).map(|index| format!("L{index}:x;"));
    let latches = (0..LOOPS).rev().map(|index| format!("@p bra L{index};"));
    let cfg = graph(&format!("{} ret;", headers.chain(latches).collect::<String>()));
    let count = cfg.blocks().len();
    assert_eq!(count, 2 * LOOPS);
    assert!(cfg.weak_topological_order().into_iter().eq(0..count));
    assert!(cfg.immediate_post_dominators().into_iter().eq((1..count).map(Some).chain([None])));
}
