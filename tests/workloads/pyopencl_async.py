#!/usr/bin/python3
"""The hard paths: map, USE_HOST_PTR, user event, callback, status polling, profiling,
and (with --svm) coarse- and fine-grained SVM. Stdout is stable; the call count is not."""

import hashlib
import sys
import threading

import numpy as np
import pyopencl as cl

SOURCE = (
    "kernel void lcg(global uint *a) { size_t i = get_global_id(0);"
    " a[i] = a[i] * 1664525u + 1013904223u; }"
)


def lcg(v):
    return v * np.uint32(1664525) + np.uint32(1013904223)


def show(name, got, want):
    assert np.array_equal(got, want), name
    print(name, hashlib.sha256(got.tobytes()).hexdigest()[:16])


ctx = cl.Context(cl.get_platforms()[0].get_devices()[:1])
q = cl.CommandQueue(ctx, properties=cl.command_queue_properties.PROFILING_ENABLE)
k = cl.Program(ctx, SOURCE).build().lcg
n, mf = 4096, cl.mem_flags
x = np.arange(n, dtype=np.uint32)

buf = cl.Buffer(ctx, mf.ALLOC_HOST_PTR, x.nbytes)
m, _ = cl.enqueue_map_buffer(
    q, buf, cl.map_flags.WRITE_INVALIDATE_REGION, 0, n, np.uint32
)
m[:] = x
m.base.release(q)
k(q, (n,), None, buf)
m, _ = cl.enqueue_map_buffer(q, buf, cl.map_flags.READ, 0, n, np.uint32)
show("map", m, lcg(x))
m.base.release(q)

host = x + np.uint32(7)
hb = cl.Buffer(ctx, mf.USE_HOST_PTR, hostbuf=host)
k(q, (n,), None, hb)
m, _ = cl.enqueue_map_buffer(q, hb, cl.map_flags.READ, 0, n, np.uint32)
# Read through the application's own pointer.
show("use_host_ptr", host, lcg(x + np.uint32(7)))
m.base.release(q)

gate, out, fired = cl.UserEvent(ctx), np.zeros_like(x), threading.Event()
k(q, (n,), None, buf, wait_for=[gate])
rd = cl.enqueue_copy(q, out, buf, is_blocking=False)
rd.set_callback(cl.command_execution_status.COMPLETE, lambda status: fired.set())
q.flush()
assert not out.any() and not fired.is_set()
gate.set_status(cl.command_execution_status.COMPLETE)
assert fired.wait(20)  # no OpenCL call is made while waiting
show("callback", out, lcg(lcg(x)))

ev = k(q, (n,), None, buf)
rd = cl.enqueue_copy(q, out, buf, is_blocking=False)
q.flush()
while rd.command_execution_status > cl.command_execution_status.COMPLETE:
    pass
show("poll", out, lcg(lcg(lcg(x))))
print("profile_ordered", ev.profile.end >= ev.profile.start)

if "--svm" in sys.argv:
    s = cl.SVM(cl.csvm_empty(ctx, n, np.uint32))
    with s.map_rw(q) as v:
        v[:] = x + np.uint32(1)
    k(q, (n,), None, s)
    with s.map_ro(q) as v:
        show("svm_coarse", v, lcg(x + np.uint32(1)))
    f = cl.fsvm_empty(ctx, n, np.uint32)
    f[:] = x + np.uint32(2)  # no OpenCL call announces this write
    k(q, (n,), None, cl.SVM(f)).wait()
    show("svm_fine", f, lcg(x + np.uint32(2)))
q.finish()
