//! What a device tells about its grids.

use std::sync::{Arc, Mutex};

use ptxemu_emulator::GridAttribute::{HostThread, LaunchBlocking};
use ptxemu_emulator::{Dim3, GridKind, GridStatus, Launch, LaunchNotification};
use ptxemu_trace::Origin;
use ptxemu_trace::activity::Caller;

use super::Bench;

fn launch(bench: &Bench) -> Launch {
    Launch::new(4, [2, 3]).argument(bench.data.to_le_bytes())
}

#[test]
fn a_grid_has_the_properties_that_its_threads_see() {
    let mut bench = Bench::new("mov.u64 w0, %gridid; mov.u64 w1, k; st.global.v2.u64 [data], {w0, w1};");
    bench.run(1, 1);
    let mut launch = launch(&bench);
    (launch.cluster, launch.caller.thread, launch.caller.context) = (Some(2.into()), 77, 5);
    let outcome = bench.device.launch(&bench.kernel, &launch, &mut []);
    assert_eq!((outcome.lineage.id, outcome.lineage.origin()), (2, Origin::Cpu));

    let (grids, seen) = (bench.device.grids(), bench.device.bytes(bench.data, 16).unwrap());
    let grid = grids.info(2).unwrap();
    assert_eq!(seen, [2, grid.entry().unwrap()].map(u64::to_le_bytes).as_flattened());
    assert_eq!([grid.grid_dim, grid.block_dim, grid.cluster_dim], [4.into(), Dim3::new(2, 3, 1), 2.into()]);
    assert_eq!((grid.device, grid.context, grid.kind()), (0, 5, GridKind::Application));
    assert_eq!(grid.module(), grids.info(1).unwrap().module());
    assert!(grid.image().unwrap().to_string().contains(".entry k"));
    assert_eq!(grids.attributes(2, &[HostThread, LaunchBlocking]), Some(vec![77, 0]));
}

#[test]
fn a_grid_goes_through_its_statuses_and_is_forgotten_in_the_end() {
    let mut bench = Bench::new("");
    let grids = bench.device.grids().clone();
    assert_eq!([0, 1].map(|id| grids.status(id)), [GridStatus::Invalid; 2]);
    let [mut run, given_up] = [(); 2].map(|()| grids.queue(bench.kernel.clone(), launch(&bench)));
    assert_eq!([1, 2].map(|id| grids.status(id)), [GridStatus::Pending; 2]);
    bench.device.run_next(&mut run, &mut []).unwrap().result.unwrap();
    assert!(run.upcoming().is_none());
    assert_eq!(grids.status(1), GridStatus::Terminated);

    for _ in 0..2000 {
        let memset = grids.queue_memset(&Caller::default());
        let id = memset.id();
        assert_eq!(memset.run(|| (grids.status(id), grids.kind(id))), (GridStatus::Active, GridKind::System));
    }
    assert_eq!((grids.status(1), grids.kind(1)), (GridStatus::Undetermined, GridKind::Unknown));
    assert_eq!((grids.status(2), grids.all().len()), (GridStatus::Pending, 1025));
    drop(given_up);
    assert_eq!(grids.status(2), GridStatus::Terminated);
}

#[test]
fn the_listener_hears_of_launches_unless_they_are_deferred() {
    let mut bench = Bench::new("");
    let (grids, heard) = (bench.device.grids().clone(), Arc::new(Mutex::new(Vec::new())));
    let (book, log) = (grids.clone(), heard.clone());
    grids.on_launch(move |grid| log.lock().unwrap().push((grid.lineage.id, book.status(grid.lineage.id))));
    for mode in [LaunchNotification::Event, LaunchNotification::Deferred, LaunchNotification::Event] {
        grids.set_notification(mode);
        bench.run(1, 1);
    }
    assert_eq!(*heard.lock().unwrap(), [(1, GridStatus::Active), (3, GridStatus::Active)]);
}
