"""Makes OpenCL buffers through ctypes, which releases the GIL, from every kind of Python frame.

Each buffer has a size of its own. It prints, by size, the innermost frames as Python sees them.
"""
import asyncio
import ctypes
import json
import os
import sys
import threading

POINTER = ctypes.c_void_p
opencl = ctypes.CDLL("libOpenCL.so.1")
opencl.clCreateContext.restype = POINTER
opencl.clCreateBuffer.restype = POINTER
platform, device = POINTER(), POINTER()
opencl.clGetPlatformIDs(1, ctypes.byref(platform), None)
opencl.clGetDeviceIDs(platform, ctypes.c_uint64(0xFFFFFFFF), 1, ctypes.byref(device), None)
context = POINTER(opencl.clCreateContext(None, 1, ctypes.byref(device), None, None, None))
expected = {}


def frames_from(frame):
    frames = []
    while frame:
        code = frame.f_code
        frames.append([getattr(code, "co_qualname", code.co_name), code.co_filename,
                       frame.f_lineno])
        frame = frame.f_back
    return frames


def create(size, api=opencl, owner=context, types=ctypes):
    buffer = api.clCreateBuffer(owner, types.c_uint64(1), types.c_size_t(size), None, None)
    api.clReleaseMemObject(types.c_void_p(buffer))


def make():
    size = 4096 + len(expected)
    expected[size], _ = frames_from(sys._getframe()), create(size)


class Model:
    def __init__(self):
        make()

    def __del__(self):
        make()


def generator():
    yield make()
    yield make()


async def coroutine():
    await asyncio.sleep(0)
    make()


def recurse(levels):
    return recurse(levels - 1) if levels else make()


def every_frame():
    Model()
    list(generator())
    asyncio.run(coroutine())
    sorted([1], key=lambda _: make())
    recurse(300)
    thread = threading.Thread(target=make)
    thread.start()
    thread.join()
    for name in ("größe", "大小", "𠀀"):
        exec(compile(f"def {name}():\n    make()\n{name}()", f"/scripts/{name}.py", "exec"),
             {"make": make})
    # Each of these code objects is freed before the next is made, which so gets its address.
    for index in range(20):
        exec(compile("pass\n" + "\n" * 40 * index + "make()", "/scripts/moved.py", "exec"))
        exec(compile("make()", f"/scripts/renamed{index:02}.py", "exec"))
    if os.fork() == 0:
        expected.update(dict.fromkeys(range(500)))
        make()
        print(json.dumps(dict([expected.popitem()])), flush=True)
        os._exit(0)
    os.wait()
    print(json.dumps(expected))


def without_python():
    """A thread that Python knows nothing of calls the driver."""
    libc, thread = ctypes.CDLL(None), POINTER()
    helper = ctypes.CDLL(sys.argv[2])
    libc.pthread_create(ctypes.byref(thread), None, helper.make_buffer, context)
    libc.pthread_join(thread, None)


def during_exit():
    class Late:
        def __del__(self, create=create):
            create(64)

    def forever():
        while True:
            create(128)

    sys.late = Late()
    for _ in range(3):
        threading.Thread(target=forever, daemon=True).start()
    create(256)


globals()[sys.argv[1]]()
