"""Tests that share a context and a read-only input, for pytest and pytest-xdist."""

import numpy as np
import pyopencl as cl
import pytest

SOURCE = """
kernel void scale(global const int *in, global int *out, int factor) {
    out[get_global_id(0)] = in[get_global_id(0)] * factor;
}
"""
WORDS = np.arange(256, dtype=np.int32)


@pytest.fixture(scope="module")
def device():
    context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
    flags = cl.mem_flags.COPY_HOST_PTR
    words = cl.Buffer(context, flags, hostbuf=WORDS)
    return cl.CommandQueue(context), cl.Program(context, SOURCE).build(), words


@pytest.mark.parametrize("factor", range(2, 8))
def test_scale(device, factor):
    queue, program, words = device
    out = cl.Buffer(queue.context, cl.mem_flags.WRITE_ONLY, WORDS.nbytes)
    program.scale(queue, WORDS.shape, (16,), words, out, np.int32(factor))
    result = np.empty_like(WORDS)
    cl.enqueue_copy(queue, result, out)
    assert (result == WORDS * factor).all()
