"""Tests of pyopencl code on boards that are not here. Run `pytest` in this folder."""

import numpy as np
import pyopencl as cl
import pytest

SOURCE = "kernel void square(global int *x) { int i = get_global_id(0); x[i] *= x[i]; }"


def squares(count, group=None):
    context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
    queue = cl.CommandQueue(context)
    values = np.arange(count, dtype=np.int32)
    buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=values)
    cl.Program(context, SOURCE).build().square(queue, (count,), group, buffer)
    cl.enqueue_copy(queue, values, buffer)
    return values


@pytest.mark.cltape(device=["vivante-imx6", "mali-t628"], capture="squares.cltape")
def test_squares():
    assert squares(256)[255] == 255 * 255


@pytest.mark.cltape(device="vivante-imx6")
def test_a_large_work_group_is_too_much_for_vivante():
    with pytest.raises(cl.LogicError, match="INVALID_WORK_GROUP_SIZE"):
        squares(256, group=(256,))


@pytest.mark.cltape(device="mali-t628", fail="clCreateBuffer=CL_MEM_OBJECT_ALLOCATION_FAILURE")
def test_running_out_of_memory():
    with pytest.raises(cl.MemoryError):
        squares(256)
