//! Coalescing and banks, on events made for them.

use std::collections::BTreeSet;

use ptxemu_trace::analyzers::{Analysis, Analyzer, Banks, Coalescing, Value};
use ptxemu_trace::{Access, LaunchInfo, Space, TraceGenerator, address};

use crate::{count, event, launch, remarks};

const LOAD: usize = 0;
const STORE: usize = 1;
const LOAD_MATRIX: usize = 2;
const ACCESSES: &str =
    "ld.b32 r, [a];\nst.b32 [a], r;\nldmatrix.sync.aligned.m8n8.x2.shared.b16 {r, r}, [a];";

#[derive(Clone, Debug)]
struct Request {
    pc: usize,
    space: Space,
    size: u32,
    lanes: u32,
    addresses: Vec<u64>,
    stride: Option<i64>,
}

impl Request {
    fn whole(pc: usize, space: Space, size: u32, address: impl Fn(u64) -> u64) -> Self {
        Self { pc, space, size, lanes: u32::MAX, addresses: (0..32).map(address).collect(), stride: None }
    }

    fn send(&self, launch: &LaunchInfo, generator: &mut dyn TraceGenerator) {
        let mut event = event(launch, self.pc, self.lanes);
        (event.memory_space, event.memory_size) = (Some(self.space), self.size);
        (event.memory_addresses, event.memory_stride) = (&self.addresses, self.stride);
        event.memory_access = Some(if self.pc == STORE { Access::Store } else { Access::Load });
        generator.event(&event);
    }
}

fn analyze<A: Analyzer + Default>(launch: &LaunchInfo, requests: &[Request]) -> Analysis {
    let mut analyzer = A::default();
    analyzer.begin_launch(launch);
    requests.iter().for_each(|request| request.send(launch, &mut analyzer));
    analyzer.analysis()
}

/// Requests of every size, with any lanes. Half are evenly spaced and say so. Many differ from the one
/// before in one way only, which a cache of recent requests must notice.
fn random_requests(space: Space) -> Vec<Request> {
    let mut state = 1u64;
    let mut below = |bound: u64| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 24) % bound
    };
    let mut requests = Vec::new();
    for _ in 0..1000 {
        let size = 1 << below(5);
        let lanes = [u32::MAX, u32::MAX >> below(32), below(1 << 32) as u32][below(3) as usize];
        let (first, spread) = ((1 << 20) + size * below(64), 1 << below(9));
        let stride = (below(2) == 0).then(|| size as i64 * (below(2 * spread) as i64 - spread as i64));
        let mut address = |n: u32| match stride {
            Some(stride) => first.wrapping_add_signed(stride * i64::from(n)),
            None => first + size * below(spread),
        };
        let addresses = (0..lanes.count_ones()).map(&mut address).collect();
        let mut request =
            Request { pc: below(2) as usize, space, size: size as u32, lanes, addresses, stride };
        requests.push(request.clone());
        request.addresses.iter_mut().for_each(|address| *address += size);
        requests.push(request.clone());
        request.lanes = lanes.rotate_left(3);
        requests.push(request);
    }
    requests
}

#[test]
fn wavefronts_are_those_that_an_h200_counted() {
    let launch = launch(ACCESSES);
    for line in include_str!("probes.tsv").lines().skip(1) {
        let numbers: Vec<i64> = line.split_whitespace().map(|number| number.parse().unwrap()).collect();
        let lanes = (0..32).filter(|lane| numbers[3 + lane] >= 0).map(|lane| 1 << lane).sum();
        let addresses: Vec<u64> = numbers[3..].iter().filter_map(|&each| each.try_into().ok()).collect();
        let load = Request {
            pc: LOAD,
            space: Space::Shared,
            size: numbers[0] as u32,
            lanes,
            addresses,
            stride: None,
        };
        let banks = analyze::<Banks>(&launch, &[load.clone(), Request { pc: STORE, ..load }]);
        let got = ["shared_load_wavefronts", "shared_store_wavefronts"].map(|key| count(&banks, key) as i64);
        assert_eq!(got, numbers[1..3], "{line}");
    }
}

#[test]
fn sectors_are_the_distinct_pieces_of_32_bytes() {
    let (launch, mut coalescing, mut want) = (launch(ACCESSES), Coalescing::default(), 0);
    coalescing.begin_launch(&launch);
    for request in random_requests(Space::Global) {
        let bytes = request.addresses.iter().flat_map(|&first| first..first + u64::from(request.size));
        want += bytes.map(|byte| byte / 32).collect::<BTreeSet<_>>().len() as u64;
        request.send(&launch, &mut coalescing);
        let got = coalescing.analysis();
        assert_eq!(
            count(&got, "global_load_sectors") + count(&got, "global_store_sectors"),
            want,
            "{request:?}"
        );
    }
}

/// One analyzer sees all the requests with their strides; a fork for each request sees it without.
fn shortcuts_and_forks_change_nothing<A: Analyzer + Default>(space: Space) {
    let (launch, mut whole, mut forked) = (launch(ACCESSES), A::default(), A::default());
    whole.begin_launch(&launch);
    forked.begin_launch(&launch);
    for request in random_requests(space) {
        request.send(&launch, &mut whole);
        let mut fork = forked.fork().unwrap();
        Request { stride: None, ..request.clone() }.send(&launch, &mut *fork);
        forked.merge(fork);
        assert_eq!(whole.analysis(), forked.analysis(), "{request:?}");
    }
    assert_eq!(whole.analysis().remarks.len(), 2);
}

#[test]
fn coalescing_is_the_same_without_shortcuts() {
    shortcuts_and_forks_change_nothing::<Coalescing>(Space::Global);
}

#[test]
fn banks_are_the_same_without_shortcuts() {
    shortcuts_and_forks_change_nothing::<Banks>(Space::Shared);
}

#[test]
fn a_generic_access_counts_in_each_space_that_it_reaches() {
    let windows = [address::GLOBAL.start, address::SHARED.start, address::LOCAL.start, address::SHARED.start];
    let request = [Request::whole(LOAD, Space::Generic, 4, |lane| windows[lane as usize % 4] + 128 * lane)];
    let launch = launch(ACCESSES);
    assert_eq!(count(&analyze::<Coalescing>(&launch, &request), "global_load_sectors"), 8);
    assert_eq!(count(&analyze::<Banks>(&launch, &request), "shared_load_wavefronts"), 16);
}

#[test]
fn matrix_rows_go_eight_at_a_time_and_never_pair_up() {
    let mut request =
        Request::whole(LOAD_MATRIX, Space::Shared, 16, |row| if row < 8 { 0 } else { 64 * row });
    request.addresses.truncate(16);
    let mut one_row = request.clone();
    one_row.addresses.fill(0);
    let wavefronts =
        |request| count(&analyze::<Banks>(&launch(ACCESSES), &[request]), "shared_load_wavefronts");
    assert_eq!([wavefronts(request), wavefronts(one_row)], [1 + 4, 2]);
}

#[test]
fn a_warp_with_no_lane_on_makes_no_request() {
    let request =
        Request { lanes: 0, addresses: Vec::new(), ..Request::whole(LOAD, Space::Global, 4, |_| 0) };
    let analysis = analyze::<Coalescing>(&launch(ACCESSES), &[request]);
    assert_eq!(analysis.metrics.iter().map(|metric| metric.1).collect::<Vec<_>>(), [Value::Count(0); 6]);
    assert_eq!(analysis, Coalescing::default().analysis());
}

#[test]
fn atomics_parameters_and_other_spaces_are_not_watched() {
    let launch = launch(
        "ld.global.nc.b32 r, [a];\nst.shared.b32 [a], r;\nld.b32 r, [a];\natom.global.add.u32 r, [a], 1;\n\
         ld.local.b32 r, [a];\nld.const.b32 r, [a];\nld.param.b32 r, [a];\nred.shared.add.u32 [a], 1;",
    );
    let watched = |generator: &dyn TraceGenerator| -> Vec<usize> {
        launch.code.sites().filter(|site| generator.subscribe(site).before).map(|site| site.pc).collect()
    };
    assert_eq!([watched(&Coalescing::default()), watched(&Banks::default())], [[0, 2], [1, 2]]);
}

#[test]
fn a_short_stride_is_blamed_on_the_layout_and_a_long_one_on_the_index() {
    let advice = |stride: u64| {
        let request = Request::whole(0, Space::Global, 4, move |lane| stride * lane);
        analyze::<Coalescing>(&launch("ld.b32 r, [a];"), &[request]).remarks[0].advice
    };
    assert!(advice(16).contains("an array for each field"));
    assert!(advice(256).contains("threadIdx.x"));
}

#[test]
fn remarks_name_the_users_line_and_the_cause_costliest_first() {
    let launch = launch(
        "ld.b32 r, [a];\n.loc 1 14 5\n.loc 2 99 1, function_name NAME, inlined_at 1 14 5\nst.b32 [a], r;\n\
         .loc 1 20 5\nld.b32 r, [a];\nld.b32 r, [a];",
    );
    let analysis = analyze::<Coalescing>(
        &launch,
        &[
            Request::whole(0, Space::Global, 4, |lane| 4 + 4 * lane),
            Request::whole(1, Space::Global, 4, |lane| 4096 * lane),
            Request::whole(2, Space::Global, 4, |lane| 32 * (lane * lane % 32)),
            Request::whole(3, Space::Global, 4, |lane| 4 * lane),
        ],
    );
    assert_eq!(
        remarks(&analysis),
        [
            "user.cu:14 stores touch 32 sectors a request where 4 would do; lanes are 4,096 bytes apart",
            "user.cu:20 loads touch 7 sectors a request where 4 would do; lanes are scattered",
            "PTX line 10 loads touch 5 sectors a request where 4 would do; \
             runs of neighbouring lanes start or end inside a sector",
        ]
    );
    let sectors: Vec<_> = analysis.lines.column("global_load_sectors").collect();
    assert_eq!(sectors, [0, 7 + 4, 5].map(Value::Count));
    assert_eq!(analysis.instructions.rows.len(), 4);
}
