"""PyOpenCL array temporaries. Usage: pyopencl_expr.py plain|pool|svm|sub ELEMENTS STEPS"""
import hashlib
import sys

import numpy as np
import pyopencl as cl
import pyopencl.array
import pyopencl.tools

mode, elements, steps = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
queue = cl.CommandQueue(context)


def sub_buffer(size):
    return cl.Buffer(context, cl.mem_flags.READ_WRITE, size + 4096).get_sub_region(4096, size)


allocator = {
    "plain": lambda: None,
    "pool": lambda: cl.tools.MemoryPool(cl.tools.ImmediateAllocator(queue)),
    "svm": lambda: cl.tools.SVMAllocator(context, alignment=0, queue=queue),
    "sub": lambda: sub_buffer,
}[mode]()
a, b = np.random.RandomState(1).randint(0, 1000, (2, elements)).astype(np.uint32)
x, y = (cl.array.to_device(queue, values, allocator=allocator) for values in (a, b))
for _ in range(steps):
    x = (x * y + x) * 3 + (y - x)
result = x.get()

head, b = a[:1024], b[:1024]
for _ in range(steps):
    head = (head * b + head) * np.uint32(3) + (b - head)
assert (result[:1024] == head).all()
print(hashlib.md5(result).hexdigest())
