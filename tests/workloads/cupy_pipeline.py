"""An image pipeline in CuPy, without CuPy's own pool.

Usage: cupy_pipeline.py managed|stream-ordered STEPS [turns]
Prints a digest. With `turns` it then runs as many steps again for each line of its input, and
prints their median in seconds.
"""
import hashlib
import statistics
import sys
import time

import cupy
import numpy

ALLOCATORS = {"managed": cupy.cuda.malloc_managed, "stream-ordered": cupy.cuda.malloc_async}

cupy.cuda.set_allocator(ALLOCATORS[sys.argv[1]])
frames = numpy.random.RandomState(1).rand(4, 480, 640).astype(numpy.float32)


def run_steps():
    digest = hashlib.md5()
    times = []
    for step in range(int(sys.argv[2])):
        start = time.perf_counter()
        image = cupy.asarray(frames[step % len(frames)])
        across = image[1:, 1:] - image[1:, :-1]
        down = image[1:, 1:] - image[:-1, 1:]
        edges = cupy.sqrt(across * across + down * down)
        rows = cupy.where(edges > edges.mean(), edges, 0).sum(axis=1).get()
        times.append(time.perf_counter() - start)
        digest.update(rows.tobytes())
    return statistics.median(times), digest.hexdigest()


print(run_steps()[1], flush=True)
for _ in sys.stdin if "turns" in sys.argv else ():
    print(run_steps()[0], flush=True)
