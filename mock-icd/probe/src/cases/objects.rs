//! Cases for queries, devices, contexts, queues and events.

use cltape_api::Value::{Null, Present};
use cltape_api::{Id, call, cl};

use super::only_if;
use crate::bench::SIZE;

/// No query, property or flag has this value.
const UNKNOWN: u64 = 0x7ff0;

cases! { b:
    QueryUnknown => call!(clGetDeviceInfo, b.device, UNKNOWN, 64, Present);
    QueryTooSmall => call!(clGetDeviceInfo, b.device, cl::CL_DEVICE_NAME, 1, Present);
    FeatureMissing => {
        only_if(b.version >= (3, 0) && b.limit(cl::CL_DEVICE_PIPE_SUPPORT).is_none())?;
        call!(clCreatePipe, b.context, cl::CL_MEM_READ_WRITE, 4, 4)
    };
    ListMalformed => call!(clCreateProgramWithSource, b.context, 0, Null);
    PointerNull => call!(clEnqueueReadBuffer, b.queue, b.buffer()?, 1, 0, 4, Null);
    CallbackNull => call!(clSetEventCallback, b.event()?, cl::CL_COMPLETE, Null);
    InvalidMem => call!(clEnqueueReadBuffer, b.queue, Id::NULL, 1, 0, 4, b.host());
    InvalidKernel => b.launch(Id::NULL, [1], Null);
    InvalidDevice => call!(clCreateCommandQueue, b.context, Id::NULL);
    OtherContext => {
        let buffer = b.make(call!(clCreateBuffer, b.new_context()?, 0, SIZE))?;
        call!(clEnqueueReadBuffer, b.queue, buffer, 1, 0, 4, b.host())
    };

    DeviceType => call!(clGetDeviceIDs, b.device.platform(), 1u64 << 40, 0, Null, Present);
    PartitionScheme => call!(clCreateSubDevices, b.device, [UNKNOWN, 1, 0], 0, Null, Present);
    PartitionCount => {
        let by_counts = cl::CL_DEVICE_PARTITION_BY_COUNTS as u64;
        only_if(b.info(cl::CL_DEVICE_PARTITION_PROPERTIES).ints().contains(&by_counts))?;
        let too_many = b.limit(cl::CL_DEVICE_MAX_COMPUTE_UNITS)? + 1;
        call!(clCreateSubDevices, b.device, [by_counts, too_many, 0, 0], 0, Null, Present)
    };
    Property => call!(clCreateContext, [UNKNOWN, 1, 0], 1, [b.device]);
    QueueProperty => call!(clCreateCommandQueue, b.context, b.device, 1u64 << 20);
    QueueUnsupported => {
        let out_of_order = cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
        only_if(b.info(cl::CL_DEVICE_QUEUE_ON_HOST_PROPERTIES).int() & out_of_order == 0)?;
        call!(clCreateCommandQueue, b.context, b.device, out_of_order)
    };

    WaitListMalformed => call!(clEnqueueReadBuffer, b.queue, b.buffer()?, 1, 0, 4, b.host(), 1, Null);
    WaitListEvent => {
        call!(clEnqueueReadBuffer, b.queue, b.buffer()?, 1, 0, 4, b.host(), 1, [Id::NULL])
    };
    WaitListContext => {
        let event = b.user_event(b.new_context()?)?;
        b.get(call!(clSetUserEventStatus, event, cl::CL_COMPLETE))?;
        call!(clEnqueueReadBuffer, b.queue, b.buffer()?, 1, 0, 4, b.host(), 1, [event])
    };
    UserEventFailed => {
        let event = b.user_event(b.context)?;
        b.get(call!(clSetUserEventStatus, event, -1))?;
        call!(clWaitForEvents, 1, [event])
    };
    NotUserEvent => call!(clSetUserEventStatus, b.event()?, cl::CL_COMPLETE);
    EventStatus => call!(clSetUserEventStatus, b.user_event(b.context)?, cl::CL_RUNNING);
    UserEventSetTwice => {
        let complete = call!(clSetUserEventStatus, b.user_event(b.context)?, cl::CL_COMPLETE);
        b.get(complete.clone())?;
        complete
    };
    ProfilingUnavailable => {
        call!(clGetEventProfilingInfo, b.event()?, cl::CL_PROFILING_COMMAND_END, 8, Present)
    };
}
