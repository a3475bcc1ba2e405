//! `cudaDeviceProp`, which is the attributes in another order.

use super::{MEMORY_BYTES, NAME, UUID, attribute, check};
use crate::error::Result;
use crate::exports::Table;
use crate::ffi::{Fields, Out};

/// The attribute behind each field after `totalGlobalMem`. `:size` marks a `size_t`, and `@12` or `@13` a field that only
/// that runtime has.
const FIELDS: &str = "
    max_shared_memory_per_block:size max_registers_per_block warp_size max_pitch:size max_threads_per_block
    max_block_dim_x max_block_dim_y max_block_dim_z max_grid_dim_x max_grid_dim_y max_grid_dim_z clock_rate@12
    total_constant_memory:size compute_capability_major compute_capability_minor texture_alignment:size
    texture_pitch_alignment:size gpu_overlap@12 multiprocessor_count kernel_exec_timeout@12 integrated
    can_map_host_memory compute_mode@12

    maximum_texture1d_width maximum_texture1d_mipmapped_width maximum_texture1d_linear_width@12
    maximum_texture2d_width maximum_texture2d_height maximum_texture2d_mipmapped_width maximum_texture2d_mipmapped_height
    maximum_texture2d_linear_width maximum_texture2d_linear_height maximum_texture2d_linear_pitch
    maximum_texture2d_gather_width maximum_texture2d_gather_height
    maximum_texture3d_width maximum_texture3d_height maximum_texture3d_depth
    maximum_texture3d_width_alternate maximum_texture3d_height_alternate maximum_texture3d_depth_alternate
    maximum_texturecubemap_width maximum_texture1d_layered_width maximum_texture1d_layered_layers
    maximum_texture2d_layered_width maximum_texture2d_layered_height maximum_texture2d_layered_layers
    maximum_texturecubemap_layered_width maximum_texturecubemap_layered_layers
    maximum_surface1d_width maximum_surface2d_width maximum_surface2d_height
    maximum_surface3d_width maximum_surface3d_height maximum_surface3d_depth
    maximum_surface1d_layered_width maximum_surface1d_layered_layers
    maximum_surface2d_layered_width maximum_surface2d_layered_height maximum_surface2d_layered_layers
    maximum_surfacecubemap_width maximum_surfacecubemap_layered_width maximum_surfacecubemap_layered_layers

    surface_alignment:size concurrent_kernels ecc_enabled pci_bus_id pci_device_id pci_domain_id tcc_driver
    async_engine_count unified_addressing memory_clock_rate@12 global_memory_bus_width l2_cache_size
    max_persisting_l2_cache_size max_threads_per_multiprocessor stream_priorities_supported global_l1_cache_supported
    local_l1_cache_supported max_shared_memory_per_multiprocessor:size max_registers_per_multiprocessor managed_memory
    multi_gpu_board multi_gpu_board_group_id host_native_atomic_supported single_to_double_precision_perf_ratio@12
    pageable_memory_access concurrent_managed_access compute_preemption_supported
    can_use_host_pointer_for_registered_mem cooperative_launch cooperative_multi_device_launch@12
    max_shared_memory_per_block_optin:size pageable_memory_access_uses_host_page_tables
    direct_managed_mem_access_from_host max_blocks_per_multiprocessor max_access_policy_window_size
    reserved_shared_memory_per_block:size host_register_supported sparse_cuda_array_supported
    read_only_host_register_supported timeline_semaphore_interop_supported memory_pools_supported
    gpu_direct_rdma_supported gpu_direct_rdma_flush_writes_options gpu_direct_rdma_writes_ordering
    mempool_supported_handle_types deferred_mapping_cuda_array_supported ipc_event_supported cluster_launch
    unified_function_pointers numa_config@13 numa_id@13 mps_enabled@13 host_numa_id@13 gpu_pci_device_id@13
    gpu_pci_subsystem_id@13 host_numa_multinode_ipc_supported@13";

const RESERVED_INTS_12: usize = 63;
const RESERVED_INTS_13: usize = 56;

pub(super) fn export(table: &mut Table) {
    table.add("cudaGetDeviceProperties_v2@12", |to: Out<u8>, device: i32| {
        properties(device, "12")?.write(RESERVED_INTS_12, to)
    });
    table.add("cudaGetDeviceProperties@13", |to: Out<u8>, device: i32| {
        properties(device, "13")?.write(RESERVED_INTS_13, to)
    });
}

fn properties(device: i32, runtime: &str) -> Result<Fields> {
    const NAME_BYTES: usize = 256;
    const LUID_AND_MASK_BYTES: usize = 12;
    check(device)?;
    let mut fields = Fields::default();
    fields.bytes(NAME.as_bytes(), NAME_BYTES);
    fields.bytes(&UUID, UUID.len() + LUID_AND_MASK_BYTES);
    fields.size(MEMORY_BYTES);
    for field in FIELDS.split_whitespace() {
        match field.split_once([':', '@']) {
            None => fields.int(attribute(field)),
            Some((name, "size")) => fields.size(attribute(name) as u64),
            Some((name, only)) if only == runtime => fields.int(attribute(name)),
            Some(_) => {}
        }
    }
    Ok(fields)
}
