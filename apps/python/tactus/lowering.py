"""Turns the arrays, tensors and objects of a description into the numbers that C++ takes."""
import math
import os
from dataclasses import replace
from typing import Any, Callable, Sequence

import numpy

from . import _native
from .descriptions import (Argument, BufferArgument, BufferDescription, ElementType, Error,
                           KernelDescription, LocalArgument, LoopDescription, Role, UserMemory,
                           ValueArgument, WorkDescription)
from .device_memory import CUDA, OPENCL, StepQueue, dtype_of


def check_array(buffer: BufferDescription, what: str, type_name: str,
                shape: Sequence[int]) -> None:
    """Takes from an array what the buffer leaves open, and refuses the rest if it differs."""
    start = f"buffer '{buffer.name}': {what}"
    if type_name not in ElementType.__members__:
        raise Error(f"{start} holds {type_name}, which no buffer can")
    if buffer.type not in (None, ElementType[type_name]):
        raise Error(f"{start} holds {type_name}, but the buffer holds {dtype_of(buffer)}")
    if buffer.shape and tuple(buffer.shape) != tuple(shape):
        raise Error(f"{start} has the shape {tuple(shape)}, but the buffer has "
                    f"{tuple(buffer.shape)}")
    if buffer.count not in (0, math.prod(shape)):
        raise Error(f"{start} has the shape {tuple(shape)}, but the buffer has {buffer.count} "
                    "elements")
    buffer.type = ElementType[type_name]
    buffer.shape = buffer.shape if buffer.count else tuple(shape)
    buffer.count = math.prod(shape)


def expect(value: object, wanted: type, what: str) -> None:
    if not isinstance(value, wanted):
        raise Error(f"{what} must be of the type {wanted.__name__}, not {type(value).__name__}")


def handle_of(value: Any, what: str, pyopencl_classes: Sequence[str] = ()) -> int:
    """The driver would crash on a handle of another kind."""
    if type(value).__name__ in pyopencl_classes:
        return int(value.int_ptr)
    if value is not None and not isinstance(value, int):
        raise Error(f"{what} cannot be of the type {type(value).__name__}")
    return value or 0


class ReadOnlyAddress(int):
    """Of memory that no view may write."""


class Lowering:
    """`kept` gets all that must live as long as the loop."""

    def __init__(self, device: str, kept: list[object]) -> None:
        self.device = device
        self.kept = kept

    def loop(self, given: LoopDescription) -> LoopDescription:
        expect(given, LoopDescription, "a loop's description")
        expect(given.work, WorkDescription, "'work'")
        self.kept.append(given.context)
        buffers = [self.buffer(buffer) for buffer in given.buffers]
        work = replace(given.work, graph=self.graph(given.work.graph),
                       enqueue=self.callback(given.work.enqueue, buffers),
                       reset=self.callback(given.work.reset, buffers))
        return replace(given, buffers=buffers, kernels=[self.kernel(one) for one in given.kernels],
                       work=work, context=handle_of(given.context, "'context'", ["Context"]))

    def buffer(self, given: BufferDescription) -> BufferDescription:
        expect(given, BufferDescription, "a buffer")
        expect(given.memory, UserMemory, f"buffer '{given.name}': its 'memory'")
        expect(given.type or ElementType.float32, ElementType, f"buffer '{given.name}': its 'type'")
        buffer = replace(given, count=given.count or math.prod(given.shape or [0]))
        buffer.memory = UserMemory(self.host_address(buffer), self.device_handle(buffer),
                                   given.memory.stays_on_device)
        if isinstance(given.initial, (str, os.PathLike)):
            buffer.initial = read_array(os.fspath(given.initial))
        if hasattr(buffer.initial, "__array__") and numpy.ndim(buffer.initial) > 0:
            array = numpy.asarray(buffer.initial)
            check_array(buffer, "its initial array", array.dtype.name, array.shape)
            buffer.initial_bytes = array.astype(dtype_of(buffer)).tobytes()
            buffer.initial = ()
        listed = numpy.asarray(buffer.initial, object)
        if listed.ndim > 1:
            check_array(buffer, "its initial list", dtype_of(buffer).name, listed.shape)
        buffer.initial = numbers_in(listed)
        buffer.fallback = numbers_in(buffer.fallback)
        buffer.type = buffer.type or ElementType.float32
        return buffer

    def host_address(self, buffer: BufferDescription) -> int:
        host = buffer.memory.host
        if host is None:
            return 0
        start = f"buffer '{buffer.name}': its 'host' memory"
        try:
            array = (numpy.asarray(host) if hasattr(host, "__array__")
                     else numpy.frombuffer(host, dtype_of(buffer)))
        except (TypeError, ValueError) as error:
            raise Error(f"{start} cannot be used in place: {error}") from error
        is_flat = not hasattr(host, "__array__") and array.size == buffer.count
        if not is_flat:
            check_array(buffer, "its 'host' memory", str(array.dtype), array.shape)
        if not array.flags.c_contiguous:
            raise Error(f"{start} is not contiguous")
        if buffer.role != Role.input and not array.flags.writeable:
            raise Error(f"{start} is read-only")
        self.kept.append(array)
        return (int if array.flags.writeable else ReadOnlyAddress)(array.ctypes.data)

    def device_handle(self, buffer: BufferDescription) -> int:
        memory = buffer.memory.device
        start = f"buffer '{buffer.name}': its 'device' memory"
        self.kept.append(memory)
        if type(memory).__module__ == "pyopencl.array":
            check_array(buffer, "its 'device' memory", str(memory.dtype), memory.shape)
            if memory.offset != 0 or not memory.flags.c_contiguous:
                raise Error(f"{start} is not contiguous from the start of its buffer")
            memory = memory.base_data
        if not hasattr(memory, "__dlpack__"):
            return handle_of(memory, start, ["Buffer", "PooledBuffer", "MemoryObject"])
        if memory.__dlpack_device__()[0] != (CUDA if self.device.startswith("cuda:") else OPENCL):
            raise Error(f"{start} is not on {self.device}")
        capsule = memory.__dlpack__()
        self.kept.append(capsule)
        handle, type_name, shape, is_contiguous = _native.describe_tensor(capsule)
        check_array(buffer, "its 'device' memory", type_name, shape)
        if not is_contiguous:
            raise Error(f"{start} is not contiguous")
        return handle

    def graph(self, graph: Any) -> int:
        # PyTorch's graph owns the memory of the tensors that were made while it was captured.
        self.kept.append(graph)
        if not hasattr(graph, "raw_cuda_graph"):
            return handle_of(graph, "the work's 'graph'")
        try:
            return int(graph.raw_cuda_graph())
        except RuntimeError as error:
            raise Error("the work's 'graph' must have been captured into "
                        "torch.cuda.CUDAGraph(keep_graph=True)") from error

    def callback(self, callback: Callable[[StepQueue], object] | None,
                 buffers: Sequence[BufferDescription]) -> Any:
        if callback is None:
            return None
        function = callback
        return lambda queue, handles: function(StepQueue(buffers, self.device, queue, handles))

    @staticmethod
    def kernel(given: KernelDescription) -> KernelDescription:
        expect(given, KernelDescription, "a kernel")
        return replace(given, arguments=[argument_of(one) for one in given.arguments])


def argument_of(given: Any) -> Argument:
    if isinstance(given, str):
        return BufferArgument(given)
    if isinstance(given, (BufferArgument, ValueArgument, LocalArgument)):
        return given
    return ValueArgument(given)


def read_array(path: str) -> Any:
    try:
        with open(path, "rb") as file:
            return numpy.lib.format.read_array(file)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise Error(f"{path}: {error}") from error


def numbers_in(values: Any) -> list[Any]:
    """As objects, so that 64-bit integers stay exact."""
    return list(numpy.asarray(values, dtype=object).ravel())
