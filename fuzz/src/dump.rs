//! The output of clinfo and its kin.

use std::path::PathBuf;

use super::{Target, found, ron, text};

pub const TARGET: Target =
    Target { seeds, mutate: |input, other, dice| text::mutate(input, other, WORDS, dice), check };

const WORDS: &str = "\n|\r|\t|  |é|> |**|&gt;|<br>|```|(|)|[|]|{|}|\"|:|,|0x|-|.|GiB|x|Yes|n/a|\
    \nNumber of platforms  2\n|\n  Platform Name  p\n|\nNumber of devices  2\n|\n  Device Name  d\n|\
    <printDeviceInfo:1: get CL_DEVICE_NAME : error -30>|<f:1: get CL_PLATFORM_NAME size : error -6>|\
    <getWGsizes:1: create kernel : error -46>|\n=== CL_PROGRAM_BUILD_LOG ===\n|\nSegmentation fault\n|\
    [POCL/0]  CL_DEVICE_EXTENSIONS_WITH_VERSION  cl_a:0x400000|\"online\": [|\"platforms\": [|\
    \"CL_DEVICE_TYPE\": { \"raw\": 2, |\"CL_DEVICE_NAME\": \"d\", |\"CL_PLATFORM_NAME\": \"p\", |cl_khr_fp64|\
    \nDevice #1: Mali-T760\n|\nPlatform #1\n|\nSelected device: d\n|\nKernel: k\n|\nName: d\n|\nOpenCL Info:\n|\
    \n[dt_opencl_device_init]\n|\nCurrent OpenCL device:\n|\n --- OpenCL device naming:\n| (Linux x64)|…| MB";

fn seeds(others: &[PathBuf]) -> Vec<Vec<u8>> {
    let files = found(&["tests/end_to_end/profiles/dumps"], others, "txt");
    files.iter().map(|path| std::fs::read(path).unwrap()).collect()
}

fn check(input: &[u8]) -> bool {
    cltape_import::read(input).map(|import| ron::assert_rereads(&import.profile)).is_ok()
}
