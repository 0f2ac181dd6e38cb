//! The words that dumps have for constants.

use cltape_api::info::{self, Type};
use cltape_api::{Group, cl};

/// Constants in order. A `;` separates the spellings of one constant. The name that [`Group`]
/// has for it is always accepted too.
type Names = &'static [&'static str];

/// What a word stands for in the answer to a query.
pub(crate) fn constant(query: u32, word: &str) -> Option<u64> {
    let position = |names: Names| {
        let is_word = |spelling: &str| spelling.eq_ignore_ascii_case(word);
        names.iter().position(|spellings| spellings.split(';').any(is_word)).map(|at| at as u64)
    };
    let named = match info::type_of(query) {
        Type::Flags(group) | Type::Symbol(group) => group.value(word),
        _ => None,
    };
    let mut series = series(query).iter();
    named
        .or_else(|| position(bits(query)).map(|bit| 1 << bit))
        .or_else(|| series.find_map(|&(first, names)| Some(first + position(names)?)))
}

pub(crate) fn has_constants(query: u32) -> bool {
    !bits(query).is_empty() || !series(query).is_empty()
}

/// The flags of a bit field, from the lowest bit.
fn bits(query: u32) -> Names {
    match (info::type_of(query), query) {
        (Type::Flags(Group::DeviceType), _) => {
            &["Default", "CPU", "GPU;iGPU;dGPU", "Accelerator", "Custom"]
        }
        (Type::Flags(Group::ExecCapabilities), _) => &["Kernel", "Native"],
        (Type::Flags(Group::FpConfig), _) => &[
            "denorms",
            "INF-quietNaNs",
            "round-to-nearest",
            "round-to-zero",
            "round-to-inf",
            "fma",
        ],
        (Type::Flags(Group::AtomicCapabilities), _) => &[
            "relaxed",
            "acquire/release",
            "sequentially-consistent",
            "work-item scope",
            "work-group scope",
            "device scope",
            "all-devices scope",
        ],
        (_, cl::CL_DEVICE_COMMAND_BUFFER_REQUIRED_QUEUE_PROPERTIES_KHR) => {
            &["CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE", "CL_QUEUE_PROFILING_ENABLE"]
        }
        (_, cl::CL_DEVICE_PARTITION_AFFINITY_DOMAIN) => &[
            "NUMA;CL_DEVICE_AFFINITY_DOMAIN_NUMA",
            "L4 cache;CL_DEVICE_AFFINITY_DOMAIN_L4_CACHE",
            "L3 cache;CL_DEVICE_AFFINITY_DOMAIN_L3_CACHE",
            "L2 cache;CL_DEVICE_AFFINITY_DOMAIN_L2_CACHE",
            "L1 cache;CL_DEVICE_AFFINITY_DOMAIN_L1_CACHE",
            "next partitionable;next partitionalbe;CL_DEVICE_AFFINITY_DOMAIN_NEXT_PARTITIONABLE",
        ],
        (_, cl::CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES) => &[
            "supported;CL_DEVICE_QUEUE_SUPPORTED",
            "replaceable default queue;CL_DEVICE_QUEUE_REPLACEABLE_DEFAULT",
        ],
        (_, cl::CL_DEVICE_COMMAND_BUFFER_CAPABILITIES_KHR) => &[
            "kernel printf;CL_COMMAND_BUFFER_CAPABILITY_KERNEL_PRINTF_KHR",
            "device side enqueue;CL_COMMAND_BUFFER_CAPABILITY_DEVICE_SIDE_ENQUEUE_KHR",
            "simultaneous use;CL_COMMAND_BUFFER_CAPABILITY_SIMULTANEOUS_USE_KHR",
            "out of order;CL_COMMAND_BUFFER_CAPABILITY_OUT_OF_ORDER_KHR",
        ],
        (_, cl::CL_DEVICE_MUTABLE_DISPATCH_CAPABILITIES_KHR) => &[
            "Global Offset;CL_MUTABLE_DISPATCH_GLOBAL_OFFSET_KHR",
            "Global Size;Local Offset;CL_MUTABLE_DISPATCH_GLOBAL_SIZE_KHR",
            "Local Size;CL_MUTABLE_DISPATCH_LOCAL_SIZE_KHR",
            "Arguments;CL_MUTABLE_DISPATCH_ARGUMENTS_KHR",
            "Exec Info;CL_MUTABLE_DISPATCH_EXEC_INFO_KHR",
        ],
        (_, cl::CL_DEVICE_TERMINATE_CAPABILITY_KHR) => {
            &["Context;CL_DEVICE_TERMINATE_CAPABILITY_CONTEXT_KHR"]
        }
        (_, cl::CL_DEVICE_CONTROLLED_TERMINATION_CAPABILITIES_ARM) => &[
            "Controlled Success;CL_DEVICE_CONTROLLED_TERMINATION_SUCCESS_ARM",
            "Controlled Failure;Controlled Failurure;CL_DEVICE_CONTROLLED_TERMINATION_FAILURE_ARM",
            "Query;CL_DEVICE_CONTROLLED_TERMINATION_QUERY_ARM",
        ],
        (_, cl::CL_DEVICE_SCHEDULING_CONTROLS_CAPABILITIES_ARM) => &[
            "Kernel batching;CL_DEVICE_SCHEDULING_KERNEL_BATCHING_ARM",
            "Work-group batch size;CL_DEVICE_SCHEDULING_WORKGROUP_BATCH_SIZE_ARM",
            "Work-group batch size modifier;CL_DEVICE_SCHEDULING_WORKGROUP_BATCH_SIZE_MODIFIER_ARM",
            "Deferred flush;CL_DEVICE_SCHEDULING_DEFERRED_FLUSH_ARM",
            "Register allocation;CL_DEVICE_SCHEDULING_REGISTER_ALLOCATION_ARM",
            "Warp throttling;CL_DEVICE_SCHEDULING_WARP_THROTTLING_ARM",
            "Compute unit batch queue size;CL_DEVICE_SCHEDULING_COMPUTE_UNIT_BATCH_QUEUE_SIZE_ARM",
            "Compute unit limit;CL_DEVICE_SCHEDULING_COMPUTE_UNIT_LIMIT_ARM",
        ],
        (_, cl::CL_DEVICE_FEATURE_CAPABILITIES_INTEL) => {
            &["DP4A;CL_DEVICE_FEATURE_FLAG_DP4A_INTEL", "DPAS;CL_DEVICE_FEATURE_FLAG_DPAS_INTEL"]
        }
        (
            _,
            cl::CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL
                ..=cl::CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL,
        ) => &[
            "USM access;CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL",
            "USM atomic access;CL_UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL",
            "USM concurrent access;CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ACCESS_INTEL",
            "USM concurrent atomic access;CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ATOMIC_ACCESS_INTEL",
        ],
        _ => &[],
    }
}

/// Runs of constants with consecutive values, each with its first value.
fn series(query: u32) -> &'static [(u64, Names)] {
    const NONE: (u64, Names) = (0, &["None;CL_NONE"]);
    match query {
        _ if info::type_of(query) == Type::Symbol(Group::Boolean) => &[(
            0,
            &[
                "No;false;not supported;unsupported;Big;Big-Endian",
                "Yes;true;supported;Little;Little-Endian",
            ],
        )],
        cl::CL_DEVICE_GLOBAL_MEM_CACHE_TYPE => {
            &[NONE, (1, &["Read-Only;Read only", "Read/Write;Read-Write"])]
        }
        cl::CL_DEVICE_LOCAL_MEM_TYPE => &[NONE, (1, &["Local;Scratchpad", "Global"])],
        cl::CL_DEVICE_PARTITION_PROPERTIES => &[
            NONE,
            (
                0x1086,
                &[
                    "equally;CL_DEVICE_PARTITION_EQUALLY",
                    "by counts;CL_DEVICE_PARTITION_BY_COUNTS",
                    "by affinity domain;CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN",
                ],
            ),
            (0x4052, &["by names (Intel);CL_DEVICE_PARTITION_BY_NAMES_INTEL"]),
        ],
        cl::CL_DEVICE_PARTITION_TYPES_EXT => &[
            NONE,
            (
                0x4050,
                &[
                    "equally;CL_DEVICE_PARTITION_EQUALLY_EXT",
                    "by counts;CL_DEVICE_PARTITION_BY_COUNTS_EXT",
                    "by names (Intel);CL_DEVICE_PARTITION_BY_NAMES_INTEL_EXT",
                    "by affinity domain;CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN_EXT",
                ],
            ),
        ],
        cl::CL_DEVICE_AFFINITY_DOMAINS_EXT => &[
            (
                1,
                &[
                    "L1 cache;CL_AFFINITY_DOMAIN_L1_CACHE_EXT",
                    "L2 cache;CL_AFFINITY_DOMAIN_L2_CACHE_EXT",
                    "L3 cache;CL_AFFINITY_DOMAIN_L3_CACHE_EXT",
                    "L4 cache;CL_AFFINITY_DOMAIN_L4_CACHE_EXT",
                ],
            ),
            (0x10, &["NUMA;CL_AFFINITY_DOMAIN_NUMA_EXT"]),
            (0x100, &["next fissionable;CL_AFFINITY_DOMAIN_NEXT_FISSIONABLE_EXT"]),
        ],
        cl::CL_PLATFORM_EXTERNAL_MEMORY_IMPORT_HANDLE_TYPES_KHR
        | cl::CL_DEVICE_EXTERNAL_MEMORY_IMPORT_HANDLE_TYPES_KHR => &[(
            0x2060,
            &[
                "Opaque FD;CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_FD_KHR",
                "Opaque Win32;Opaqe Win32;CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_WIN32_KHR",
                "Opaque Win32 KMT;CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_WIN32_KMT_KHR",
                "D3D11 Texture;CL_EXTERNAL_MEMORY_HANDLE_D3D11_TEXTURE_KHR",
                "D3D11 Texture KMT;CL_EXTERNAL_MEMORY_HANDLE_D3D11_TEXTURE_KMT_KHR",
                "D3D12 Heap;CL_EXTERNAL_MEMORY_HANDLE_D3D12_HEAP_KHR",
                "D3D12 Resource;CL_EXTERNAL_MEMORY_HANDLE_D3D12_RESOURCE_KHR",
                "DMA buffer;CL_EXTERNAL_MEMORY_HANDLE_DMA_BUF_KHR",
            ],
        )],
        cl::CL_PLATFORM_SEMAPHORE_TYPES_KHR | cl::CL_DEVICE_SEMAPHORE_TYPES_KHR => {
            &[(1, &["Binary;CL_SEMAPHORE_TYPE_BINARY_KHR"])]
        }
        cl::CL_PLATFORM_SEMAPHORE_IMPORT_HANDLE_TYPES_KHR
        | cl::CL_PLATFORM_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR
        | cl::CL_DEVICE_SEMAPHORE_IMPORT_HANDLE_TYPES_KHR
        | cl::CL_DEVICE_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR => &[(
            0x2055,
            &[
                "Opaque FD;CL_SEMAPHORE_HANDLE_OPAQUE_FD_KHR",
                "Opaque Win32;CL_SEMAPHORE_HANDLE_OPAQUE_WIN32_KHR",
                "Opaque Win32 KMT;CL_SEMAPHORE_HANDLE_OPAQUE_WIN32_KMT_KHR",
                "Sync FD;CL_SEMAPHORE_HANDLE_SYNC_FD_KHR",
                "D3D12 Fence;CL_SEMAPHORE_HANDLE_D3D12_FENCE_KHR",
            ],
        )],
        _ => &[],
    }
}
