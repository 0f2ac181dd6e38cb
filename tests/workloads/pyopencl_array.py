#!/usr/bin/python3
"""pyopencl arrays, reduction, scan and copy_if, checked against numpy. Optional argument: seed."""

import hashlib
import sys

import numpy as np
import pyopencl as cl
import pyopencl.array as cla
from pyopencl.algorithm import copy_if
from pyopencl.scan import InclusiveScanKernel


def show(name, got, want):
    assert np.array_equal(got, want), name
    print(name, hashlib.sha256(np.asarray(got).tobytes()).hexdigest()[:16])


ctx = cl.Context(cl.get_platforms()[0].get_devices()[:1])
q = cl.CommandQueue(ctx)
rng = np.random.RandomState(int(sys.argv[1]) if len(sys.argv) > 1 else 1)
a, b = (rng.randint(0, 100, 10007).astype(np.int32) for _ in range(2))
da, db = cla.to_device(q, a), cla.to_device(q, b)
show("axpb", (3 * da + db).get(), 3 * a + b)
show("sum", cla.sum(da).get(), a.sum())
show("dot", cla.dot(da, db).get(), a @ b)
show(
    "scan",
    InclusiveScanKernel(ctx, np.int32, "a+b", neutral="0")(da.copy()).get(),
    a.cumsum(),
)
out, count, _ = copy_if(da, "ary[i] > 70")
# A device result sizes the next call.
show("copy_if", out[: int(count.get())].get(), a[a > 70])
