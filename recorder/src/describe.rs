//! Asking every platform and device everything. Recorded, this is a capture's description of them.

use cltape_api::info::QUERIES;
use cltape_api::{Call, Driver, Entry, Id, Kind, Origin, Value, call, cl};

const DEVICE_TYPES: [u64; 6] = [
    cl::CL_DEVICE_TYPE_ALL,
    cl::CL_DEVICE_TYPE_DEFAULT,
    cl::CL_DEVICE_TYPE_CPU,
    cl::CL_DEVICE_TYPE_GPU,
    cl::CL_DEVICE_TYPE_ACCELERATOR,
    cl::CL_DEVICE_TYPE_CUSTOM,
];

const IMAGE_ACCESS: [u64; 4] = [
    cl::CL_MEM_READ_WRITE,
    cl::CL_MEM_READ_ONLY,
    cl::CL_MEM_WRITE_ONLY,
    cl::CL_MEM_KERNEL_READ_AND_WRITE,
];

/// Gives the number of platforms. `step` is called before each question that later ones do not
/// depend on, and can have it left out: that is how a new process goes on after a driver's crash.
pub fn describe(driver: &dyn Driver, step: &mut dyn FnMut() -> bool) -> usize {
    let platforms = list(driver, Entry::clGetPlatformIDs, &[]);
    for &platform in platforms.ids() {
        ask_all(driver, Entry::clGetPlatformInfo, platform, step);
        let devices_of =
            |of| list(driver, Entry::clGetDeviceIDs, &[Value::Id(platform), Value::Int(of)]);
        for of in DEVICE_TYPES.into_iter().skip(1).filter(|_| step()) {
            devices_of(of);
        }
        for &device in devices_of(cl::CL_DEVICE_TYPE_ALL).ids() {
            ask_all(driver, Entry::clGetDeviceInfo, device, step);
            if step() {
                image_formats(driver, device);
            }
        }
        let version = driver.info(Entry::clGetPlatformInfo, platform, cl::CL_PLATFORM_VERSION);
        // Before OpenCL 1.2 the dispatch table ends short of this function.
        if version.is_some_and(|version| version.text().as_str() >= "OpenCL 1.2") && step() {
            let fetched = Entry::ALL.iter().filter(|entry| {
                matches!(entry.row().origin, Origin::Fetched | Origin::Exported(..))
            });
            for entry in fetched {
                driver.call(&call!(
                    clGetExtensionFunctionAddressForPlatform,
                    platform,
                    entry.name()
                ));
            }
        }
    }
    platforms.ids().len()
}

fn ask_all(driver: &dyn Driver, entry: Entry, object: Id, step: &mut dyn FnMut() -> bool) {
    for query in QUERIES.iter().filter(|query| query.entry == entry && step()) {
        driver.info(entry, object, query.value);
    }
}

fn image_formats(driver: &dyn Driver, device: Id) {
    let context = driver.call(&call!(clCreateContext, Value::Null, 1, [device])).result;
    if context.is_null() {
        return;
    }
    for access in IMAGE_ACCESS {
        for kind in cl::CL_MEM_OBJECT_IMAGE2D..=cl::CL_MEM_OBJECT_IMAGE1D_BUFFER {
            let subject = [context.clone(), Value::Int(access), Value::Int(kind.into())];
            list(driver, Entry::clGetSupportedImageFormats, &subject);
        }
    }
    driver.call(&call!(clReleaseContext, context));
}

/// A whole list, by the count-then-fill protocol.
fn list(driver: &dyn Driver, entry: Entry, subject: &[Value]) -> Value {
    let ask = |entries, room, wanted: &dyn Fn(Kind) -> bool| {
        let call = Call::new(
            entry,
            subject.iter().cloned().chain([Value::Int(entries), room, Value::Present]),
        );
        driver.call(&call).output(&call, wanted).cloned().unwrap_or_default()
    };
    match ask(0, Value::Null, &|kind| kind == Kind::OutCount).int() {
        0 => Value::Null,
        count => ask(count, Value::Present, &|kind| {
            matches!(kind, Kind::OutHandles(..) | Kind::OutFormats(_))
        }),
    }
}
