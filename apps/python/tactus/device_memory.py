"""The device's side of buffers, as other libraries take it."""
from typing import Any, Sequence

import numpy

from . import _native
from .descriptions import BufferDescription, Error

# DLPack's numbers for the two kinds of device.
CUDA = 2
OPENCL = 4


def dtype_of(buffer: BufferDescription) -> "numpy.dtype[Any]":
    return numpy.dtype(buffer.type.name if buffer.type else "float32")


def shape_of(buffer: BufferDescription) -> tuple[int, ...]:
    return tuple(buffer.shape) or (buffer.count,)


def index_of(buffers: Sequence[BufferDescription], name: str) -> int:
    names = [buffer.name for buffer in buffers]
    if name not in names:
        raise Error(f"there is no buffer '{name}'; there are: {', '.join(names)}")
    return names.index(name)


class DeviceBuffer:
    """For torch.from_dlpack and its like. `handle` is the CUDA address, or the cl_mem."""

    def __init__(self, handle: int, buffer: BufferDescription, device: str, owner: object) -> None:
        self.handle = handle
        self.shape = shape_of(buffer)
        self.dtype = dtype_of(buffer)
        self._device = device
        self._owner = owner

    def __dlpack_device__(self) -> tuple[int, int]:
        api, _, number = self._device.partition(":")
        return CUDA if api == "cuda" else OPENCL, int(number.partition("@")[0])

    def __dlpack__(self, *, stream: object = None, max_version: object = None,
                   dl_device: tuple[int, int] | None = None, copy: bool | None = None) -> object:
        """There is nothing for `stream` to wait for, since a step that has ended is complete."""
        if copy or dl_device not in (None, self.__dlpack_device__()):
            raise BufferError("a loop's buffer is exported where it lies, and never copied")
        return _native.export_tensor(self.handle, self.__dlpack_device__(), self.dtype.kind,
                                     self.dtype.itemsize, self.shape, self)


class StepQueue:
    """What a callback is given. It differs between trials, and is valid only during the call."""

    def __init__(self, buffers: Sequence[BufferDescription], device: str, queue: int,
                 handles: Sequence[int]) -> None:
        self._buffers = buffers
        self._device = device
        self._queue = queue
        self._handles = handles

    def is_cuda(self) -> bool:
        return self._device.startswith("cuda:")

    def cuda_stream(self) -> int:
        """For torch.cuda.ExternalStream and its like."""
        self._check_api("CUDA")
        return self._queue

    def cuda_buffer(self, name: str) -> DeviceBuffer:
        self._check_api("CUDA")
        return self._buffer(name)

    def opencl_queue(self) -> int:
        """For pyopencl.CommandQueue.from_int_ptr."""
        self._check_api("OpenCL")
        return self._queue

    def opencl_buffer(self, name: str) -> DeviceBuffer:
        self._check_api("OpenCL")
        return self._buffer(name)

    def _check_api(self, wanted: str) -> None:
        if self.is_cuda() != (wanted == "CUDA"):
            raise Error(f"the callback asks for a handle of {wanted}, but the loop's device is "
                        f"{self._device}; set 'devices'")

    def _buffer(self, name: str) -> DeviceBuffer:
        index = index_of(self._buffers, name)
        return DeviceBuffer(self._handles[index], self._buffers[index], self._device, None)
