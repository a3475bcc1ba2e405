//! Which launches a GPU refuses, and with what code.

use ptxemu_emulator::{Dim3, Launch};

use crate::error::{Error, Result};
use crate::modules::Function;
use crate::modules::attribute::{LARGE_CLUSTERS, MAX_DYNAMIC_SHARED_BYTES};

/// The most blocks in a cluster.
pub(super) fn cluster_limit(function: &Function) -> u64 {
    if function.attribute(LARGE_CLUSTERS) == 0 { 8 } else { 16 }
}

/// Programs often don't look at a launch's error, so its cause is told.
pub(super) fn check(function: &Function, launch: &Launch) -> Result<()> {
    let kernel = &function.kernel;
    let refuse = |code: Error, why: String| {
        Err(code.because(format!("`{}` wasn't launched: {why}", kernel.function().name)))
    };
    let (shared, most_shared) = (launch.shared_bytes, function.attribute(MAX_DYNAMIC_SHARED_BYTES));
    if i64::from(shared) > most_shared.into() {
        let why = format!("{shared} bytes of dynamic shared memory are over its attribute's {most_shared}");
        return refuse(Error::INVALID_VALUE, why);
    }
    if let Some(blocks) = launch.cluster.map(Dim3::volume).filter(|&blocks| blocks > cluster_limit(function))
    {
        let why = format!("a cluster of {blocks} blocks is over its limit of {}", cluster_limit(function));
        return refuse(Error::INVALID_CLUSTER_SIZE, why);
    }
    let Err(error) = launch.check(kernel) else { return Ok(()) };

    // The code is that of the first feature without which the launch would do.
    let mut plainer = launch.clone();
    plainer.cooperative = false;
    if plainer.check(kernel).is_ok() {
        return refuse(Error::COOPERATIVE_LAUNCH_TOO_LARGE, error.to_string());
    }
    let cluster = kernel.function().tuning.required_cluster.map_or(Dim3::ONE, Dim3::from);
    let grid_is_valid =
        launch.grid.volume() != 0 && (launch.cluster.is_some() || kernel.function().tuning.explicit_cluster);
    (plainer.grid, plainer.cluster) = (cluster, Some(cluster));
    let is_clusters_fault = grid_is_valid && plainer.check(kernel).is_ok();
    refuse(
        if is_clusters_fault { Error::INVALID_CLUSTER_SIZE } else { Error::INVALID_VALUE },
        error.to_string(),
    )
}
