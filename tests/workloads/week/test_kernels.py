"""A dozen tests of the three kernels of one program, which share a context."""

from pathlib import Path

import numpy as np
import pyopencl as cl
import pytest


@pytest.fixture(scope="module")
def run():
    context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
    queue = cl.CommandQueue(context)
    program = cl.Program(context, Path(__file__).with_name("kernels.cl").read_text()).build()

    def run(words, *launches):
        data = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=words)
        for name, value in launches:
            out = cl.Buffer(context, cl.mem_flags.READ_WRITE, words.nbytes)
            getattr(program, name)(queue, words.shape, None, data, out, np.int32(value))
            data = out
        result = np.empty_like(words)
        cl.enqueue_copy(queue, result, data)
        return result.tolist()

    return run


def words(count=64):
    return np.arange(count, dtype=np.int32)


@pytest.mark.parametrize("count", [16, 64, 256])
@pytest.mark.parametrize("factor", [2, -3])
def test_scale(run, count, factor):
    assert run(words(count), ("scale", factor)) == (words(count) * factor).tolist()


@pytest.mark.parametrize("most", [0, 40])
def test_limit(run, most):
    assert run(words(), ("limit", most)) == np.minimum(words(), most).tolist()


@pytest.mark.parametrize("places", [0, 1, 63])
def test_rotate(run, places):
    assert run(words(), ("rotate_left", places)) == np.roll(words(), -places).tolist()


def test_pipeline(run):
    result = run(words(), ("scale", 5), ("limit", 99), ("rotate_left", 2))
    assert result == np.roll(np.minimum(words() * 5, 99), -2).tolist()
