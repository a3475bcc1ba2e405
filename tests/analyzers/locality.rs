//! Reuse distances, and the model of the caches.

use ptxemu::Options;
use ptxemu::trace::analyzers::{Analysis, Analyzer, CacheShape, Locality};

use crate::{analyze, assert_counts, assert_metrics, kernel, listing, remarks, sample};

/// One thread in each block loads a byte at each of these offsets.
fn loading(offsets: &[u64], blocks: u32, l1: (u64, u32)) -> Analysis {
    let body: String = offsets.iter().map(|offset| format!("ld.global.u8 h, [x+{offset}]; ")).collect();
    let locality = Locality::new(CacheShape::new(l1.0, l1.1).unwrap(), CacheShape::L2);
    analyze(locality, &kernel(&format!("grid = {blocks}, block = 1"), &body))
}

#[test]
fn reuse_distance_counts_the_distinct_sectors_in_between() {
    // Sectors a b b c a a b: the distances are 0, 2, 0 and 2.
    let locality = loading(&[0, 32, 33, 64, 1, 31, 32], 1, (1024, 2));
    assert_counts(&locality, &[("sector_accesses", 7), ("footprint_bytes", 96), ("mean_reuse_distance", 1)]);
    assert_eq!(listing(&locality, "reuse_distances"), [("0", [0, 0, 2]), ("2 to 3", [2, 3, 2])]);
}

#[test]
fn a_set_loses_its_least_recently_used_line() {
    // With 4 sets of 2 ways, lines 512 bytes apart meet in a set.
    let hits = |offsets| loading(offsets, 1, (1024, 2)).metric("model_l1_hits").unwrap().to_string();
    assert_eq!(hits(&[0, 512, 0, 1024, 0, 512]), "2");
    assert_eq!(hits(&[0, 512, 1024, 0, 512, 1024]), "0");
    assert_eq!(hits(&[0, 128, 256, 0, 128, 256]), "3");
    // A line's sectors arrive one by one.
    assert_eq!(hits(&[0, 32, 64, 0, 32, 96]), "2");
}

#[test]
fn what_the_l1_loses_is_fetched_again_from_the_l2() {
    let locality = loading(&[0, 128, 0, 128], 1, (128, 1));
    assert_counts(&locality, &[("model_l1_refetches", 2), ("model_l2_accesses", 4), ("model_l2_hits", 2)]);
    assert_eq!(
        remarks(&locality),
        ["PTX line 10 loads fetch 2 sectors that their block had loaded, and the model's L1 had lost"]
    );
}

#[test]
fn blocks_share_the_l2_alone() {
    assert_metrics(
        &loading(&[0, 0], 4, (1024, 2)),
        &[("model_l1_hit_rate", 0.5), ("model_l1_refetches", 0.0), ("model_l2_hit_rate", 0.75)],
    );
}

#[test]
fn two_blocks_read_each_tile_of_a_product() {
    // A matrix has 128 sectors. `a` and `b` are read twice, and `c` is written once.
    let locality = analyze(Locality::default(), &sample("matmul_tiled"));
    assert_counts(
        &locality,
        &[("sector_accesses", 5 * 128), ("model_l1_hits", 0), ("model_l2_hits", 2 * 128)],
    );
    assert_eq!(listing(&locality, "buffers"), [("a", [4096]), ("b", [4096]), ("c", [4096])]);
}

#[test]
fn each_launch_starts_with_empty_caches() {
    let (file, mut locality) = (sample("matmul_tiled"), Locality::default());
    let [first, second] = [(); 2].map(|()| {
        file.run(Options::default(), &mut [&mut locality]).unwrap();
        locality.analysis()
    });
    assert_eq!(first, second);
}
