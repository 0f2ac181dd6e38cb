//! The queries that come with each extension. An older clinfo does not ask them, though the driver
//! answers them, so a profile that lists the extension assumes an answer.

use cltape_api::info::{self, Type};
use cltape_api::{Value, cl};

use crate::minimum::Required;
use crate::queries::{self, Subject};
use crate::{Info, values};

/// The queries go without `CL_DEVICE_` or `CL_PLATFORM_`. The answer is 0 or empty, unless one
/// follows a `=`. An extension with a `*` has these queries only on a GPU.
const QUERIES: [(&str, &str); 26] = [
    ("cl_khr_icd", "ICD_SUFFIX_KHR"),
    ("cl_khr_spir", "SPIR_VERSIONS"),
    ("cl_khr_device_uuid", "UUID LUID LUID_VALID NODE_MASK"),
    ("cl_khr_pci_bus_info", "PCI_BUS_INFO_KHR"),
    ("cl_khr_extended_versioning", "OPENCL_C_NUMERIC_VERSION_KHR"),
    ("cl_khr_external_memory", "EXTERNAL_MEMORY_IMPORT_HANDLE_TYPES_KHR"),
    (
        "cl_khr_integer_dot_product",
        "INTEGER_DOT_PRODUCT_CAPABILITIES=1 INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT \
         INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED",
    ),
    ("cl_khr_kernel_clock", "KERNEL_CLOCK_CAPABILITIES_KHR=1"),
    ("cl_khr_semaphore", "SEMAPHORE_TYPES_KHR"),
    (
        "cl_khr_external_semaphore",
        "SEMAPHORE_IMPORT_HANDLE_TYPES_KHR SEMAPHORE_EXPORT_HANDLE_TYPES_KHR",
    ),
    (
        "cl_khr_command_buffer",
        "COMMAND_BUFFER_CAPABILITIES_KHR COMMAND_BUFFER_REQUIRED_QUEUE_PROPERTIES_KHR",
    ),
    ("cl_khr_image2d_from_buffer", "IMAGE_PITCH_ALIGNMENT=1 IMAGE_BASE_ADDRESS_ALIGNMENT=1"),
    ("cl_ext_atomic_counters_32", "MAX_ATOMIC_COUNTERS_EXT=8"),
    ("cl_ext_device_fission", "PARTITION_TYPES_EXT AFFINITY_DOMAINS_EXT"),
    ("cl_amd_device_attribute_query", "BOARD_NAME_AMD TOPOLOGY_AMD PROFILING_TIMER_OFFSET_AMD"),
    (
        "cl_amd_device_attribute_query*",
        "PCIE_ID_AMD SIMD_PER_COMPUTE_UNIT_AMD=4 SIMD_WIDTH_AMD=16 SIMD_INSTRUCTION_WIDTH_AMD=1 \
         WAVEFRONT_WIDTH_AMD=64 GFXIP_MAJOR_AMD GFXIP_MINOR_AMD GLOBAL_FREE_MEMORY_AMD \
         GLOBAL_MEM_CHANNELS_AMD=1 GLOBAL_MEM_CHANNEL_BANKS_AMD=1 \
         GLOBAL_MEM_CHANNEL_BANK_WIDTH_AMD=256 LOCAL_MEM_SIZE_PER_COMPUTE_UNIT_AMD=65536 \
         LOCAL_MEM_BANKS_AMD=32 THREAD_TRACE_SUPPORTED_AMD",
    ),
    ("cl_arm_core_id", "COMPUTE_UNITS_BITFIELD_ARM=1"),
    ("cl_arm_job_slot_selection", "JOB_SLOTS_ARM=1"),
    ("cl_arm_scheduling_controls", "SCHEDULING_CONTROLS_CAPABILITIES_ARM"),
    ("cl_arm_controlled_kernel_termination", "CONTROLLED_TERMINATION_CAPABILITIES_ARM"),
    ("cl_arm_shared_virtual_memory", "SVM_CAPABILITIES_ARM=1"),
    ("cl_intel_command_queue_families", "QUEUE_FAMILY_PROPERTIES_INTEL"),
    (
        "cl_intel_device_attribute_query*",
        "IP_VERSION_INTEL ID_INTEL NUM_SLICES_INTEL=1 NUM_SUB_SLICES_PER_SLICE_INTEL=1 \
         NUM_EUS_PER_SUB_SLICE_INTEL=1 NUM_THREADS_PER_EU_INTEL=1 FEATURE_CAPABILITIES_INTEL",
    ),
    (
        "cl_intel_unified_shared_memory",
        "HOST_MEM_CAPABILITIES_INTEL DEVICE_MEM_CAPABILITIES_INTEL \
         SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL CROSS_DEVICE_SHARED_MEM_CAPABILITIES_INTEL \
         SHARED_SYSTEM_MEM_CAPABILITIES_INTEL",
    ),
    (
        "cl_nv_device_attribute_query",
        "COMPUTE_CAPABILITY_MAJOR_NV=1 COMPUTE_CAPABILITY_MINOR_NV REGISTERS_PER_BLOCK_NV=8192 \
         WARP_SIZE_NV=32 GPU_OVERLAP_NV KERNEL_EXEC_TIMEOUT_NV INTEGRATED_MEMORY_NV PCI_BUS_ID_NV \
         PCI_SLOT_ID_NV ATTRIBUTE_ASYNC_ENGINE_COUNT_NV",
    ),
    ("cl_qcom_ext_host_ptr", "PAGE_SIZE_QCOM=4096 EXT_MEM_PADDING_IN_BYTES_QCOM"),
];

/// The queries of the extensions that a platform or device lists, each with the answer to assume.
pub(crate) fn queries_of(info: &Info, subject: Subject) -> Vec<Required> {
    let is_gpu = info.int(cl::CL_DEVICE_TYPE) & cl::CL_DEVICE_TYPE_GPU != 0;
    let listed = QUERIES.iter().filter(|(extension, _)| {
        info.has_extension(extension.trim_end_matches('*')) && (is_gpu || !extension.ends_with('*'))
    });
    let prefix = format!("CL_{}_", subject.name().to_uppercase());
    let required = |entry: &str| {
        let (name, number) = entry.split_once('=').unwrap_or((entry, "0"));
        let query = queries::named(&format!("{prefix}{name}"))?.value;
        Some(((1, 0), query, answer(info, query, number.parse().ok()?)))
    };
    listed.flat_map(|(_, entries)| entries.split(' ')).filter_map(required).collect()
}

fn answer(info: &Info, query: u32, number: u64) -> Value {
    match (query, info::type_of(query)) {
        (cl::CL_PLATFORM_ICD_SUFFIX_KHR, _) => values::text("CLTAPE"),
        (cl::CL_DEVICE_SPIR_VERSIONS, _) => values::text("1.2"),
        (cl::CL_DEVICE_UUID, _) => Value::from_bytes(&[0; 16]),
        (cl::CL_DEVICE_LUID, _) => Value::from_bytes(&[0; 8]),
        (cl::CL_DEVICE_TOPOLOGY_AMD, _) => Value::from_bytes(&[0; 24]),
        (cl::CL_DEVICE_PCI_BUS_INFO_KHR, _) => values::ints([0; 4]),
        (
            cl::CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT
            | cl::CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED,
            _,
        ) => values::ints([0; 6]),
        (cl::CL_DEVICE_GLOBAL_FREE_MEMORY_AMD, _) => {
            values::ints([info.int(cl::CL_DEVICE_GLOBAL_MEM_SIZE) >> 10; 2])
        }
        (cl::CL_DEVICE_OPENCL_C_NUMERIC_VERSION_KHR, _) => {
            crate::minimum::numeric(info.version(cl::CL_DEVICE_OPENCL_C_VERSION).unwrap_or((1, 0)))
        }
        (_, Type::Text) => values::text(""),
        (_, Type::Raw) => Value::from_bytes(&[]),
        (_, Type::Uints | Type::Properties(_)) => values::ints([]),
        _ => Value::Int(number),
    }
}

#[cfg(test)]
mod tests {
    use crate::queries::named;

    #[test]
    fn every_name_is_a_query() {
        for entry in super::QUERIES.iter().flat_map(|(_, entries)| entries.split(' ')) {
            let name = entry.split('=').next().unwrap();
            let found =
                named(&format!("CL_DEVICE_{name}")).or(named(&format!("CL_PLATFORM_{name}")));
            assert!(found.is_some(), "{name}");
        }
    }
}
