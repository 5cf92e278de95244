"""Loops and tasks that are prepared. What runs them is in the native module."""
import os
from dataclasses import replace
from typing import Any, Callable

import numpy

from . import _native
from .descriptions import (BufferDescription, Error, LoopDescription, Role, TaskSetDescription,
                           Technique)
from .device_memory import DeviceBuffer, dtype_of, index_of, shape_of
from .lowering import Lowering, ReadOnlyAddress, check_array, expect
from .results import LoopStatistics, Sample, TaskAnalysis, TechniqueComparison

Array = numpy.ndarray[Any, Any]


class Ports:
    """What the host has of a loop or of a task."""

    def __init__(self, native: _native.Ports, loop: LoopDescription, device: str) -> None:
        self._ports = native
        self._loop = loop
        self._device = device

    def input(self, name: str) -> Array:
        """A view: assign into it, as in `x[:] = ...`. It keeps the loop alive."""
        buffer = self._buffer(name)
        array = _array_over(self._ports.bytes(name, Role.input, buffer.type), buffer)
        array.flags.writeable = not isinstance(buffer.memory.host, ReadOnlyAddress)
        return array

    def output(self, name: str) -> Array:
        """A read-only view, which each step changes."""
        buffer = self._buffer(name)
        array = _array_over(self._ports.bytes(name, Role.output, buffer.type), buffer)
        array.flags.writeable = False
        return array

    def fallback_output(self, name: str) -> Array:
        buffer = self._buffer(name)
        return _array_over(self._ports.fallback_bytes(name, buffer.type), buffer)

    def device_side(self, name: str) -> DeviceBuffer:
        return DeviceBuffer(self._ports.device_side(name), self._buffer(name), self._device, self)

    def read_state(self, name: str) -> Array:
        """A copy of a state or constant buffer."""
        buffer = self._buffer(name)
        array = numpy.empty(shape_of(buffer), dtype_of(buffer))
        self._ports.read_state(name, buffer.type, array)
        return array

    def write_state(self, name: str, values: Any) -> None:
        """An array must have the buffer's type. A list is converted."""
        buffer = self._buffer(name)
        array = numpy.asarray(values) if hasattr(values, "__array__") else _array_of(values, buffer)
        check_array(replace(buffer), "the new state", array.dtype.name, array.shape)
        self._ports.write_state(name, buffer.type, numpy.ascontiguousarray(array, dtype_of(buffer)))

    def reset_state(self) -> None:
        self._ports.reset_state()

    def set_fallback(self, fallback: Callable[[], object]) -> None:
        self._ports.set_fallback(fallback)

    def statistics(self) -> LoopStatistics:
        return self._ports.statistics()

    def take_samples(self) -> list[Sample]:
        """All that are waiting."""
        return self._ports.take_samples()

    def save_samples(self, path: "str | os.PathLike[str]") -> None:
        """After a run, for `tactus wcet`."""
        self._ports.save_samples(os.fspath(path))

    def _buffer(self, name: str) -> BufferDescription:
        return self._loop.buffers[index_of(self._loop.buffers, name)]


class PreparedLoop(Ports):
    def __init__(self, native: _native.PreparedLoop, loop: LoopDescription) -> None:
        super().__init__(native, loop, loop.devices[0])
        self._prepared = native

    def technique(self) -> Technique:
        return self._prepared.technique()

    def technique_reason(self) -> str:
        return self._prepared.technique_reason()

    def start(self) -> _native.RunningLoop:
        """Use it in a `with` statement, whose end is the run's."""
        return self._prepared.start()


class PreparedTasks:
    def __init__(self, native: _native.PreparedTasks, tasks: TaskSetDescription) -> None:
        self._prepared = native
        self._set = tasks

    def ports(self, task: str) -> Ports:
        native = self._prepared.ports(task)
        loop = next(one.loop for one in self._set.tasks if one.name == task)
        return Ports(native, loop, self._set.device)

    def set_callbacks(self, task: str, release: Callable[[], object] | None = None,
                      result: Callable[[_native.StepResult], object] | None = None) -> None:
        self._prepared.set_callbacks(task, release, result)

    def analysis(self) -> list[TaskAnalysis]:
        return self._prepared.analysis()

    def is_admitted(self) -> bool:
        return self._prepared.is_admitted()

    def start(self) -> _native.RunningTasks:
        return self._prepared.start()


def _array_over(view: Any, buffer: BufferDescription) -> Array:
    return numpy.frombuffer(view, dtype_of(buffer)).reshape(shape_of(buffer))


def _array_of(values: Any, buffer: BufferDescription) -> Array:
    exact, dtype = numpy.asarray(values, object), dtype_of(buffer)
    if dtype.kind != "f":
        limits = numpy.iinfo(dtype)
        for value in exact.flat:
            if not limits.min <= value <= limits.max or value % 1 != 0:
                raise Error(f"buffer '{buffer.name}': the type {dtype} cannot hold {value}")
    return exact.astype(dtype)


def _lower(description: LoopDescription, kept: list[object]) -> LoopDescription:
    expect(description, LoopDescription, "the description")
    if isinstance(description.devices, str) or not description.devices:
        raise Error("'devices' is a list of one or more names, such as [\"cuda:0\"]")
    return Lowering(description.devices[0], kept).loop(description)


def load_loop(path: "str | os.PathLike[str]") -> LoopDescription:
    return _native.load_loop(os.fspath(path))


def load_tasks(path: "str | os.PathLike[str]") -> TaskSetDescription:
    return _native.load_tasks(os.fspath(path))


def prepare(description: LoopDescription) -> PreparedLoop:
    kept: list[object] = []
    loop = _lower(description, kept)
    return PreparedLoop(_native.prepare(loop, kept), loop)


def prepare_tasks(description: TaskSetDescription) -> PreparedTasks:
    kept: list[object] = []
    expect(description, TaskSetDescription, "the description")
    lowering = Lowering(description.device, kept)
    tasks = replace(description, tasks=[replace(task, loop=lowering.loop(task.loop))
                                        for task in description.tasks])
    return PreparedTasks(_native.prepare_tasks(tasks, kept), tasks)


def compare_techniques(description: LoopDescription, steps: int = 1000,
                       most_time: float = 2) -> TechniqueComparison:
    kept: list[object] = []
    return _native.compare_techniques(_lower(description, kept), steps, most_time)
