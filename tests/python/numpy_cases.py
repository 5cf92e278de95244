"""The module with NumPy alone. tests/e2e/test_python.py runs this."""
import ast
import enum
import gc
import os
import re
import signal
import sys
import tempfile
import threading
import time
import unittest
from pathlib import Path

import numpy

import tactus
from tactus import (BufferDescription, ElementType, KernelDescription, LoopDescription, MissPolicy,
                    Outputs, Role, Technique, UserMemory)

SOURCE = Path(__file__).resolve().parents[2]
DEVICE = os.environ["TACTUS_TEST_DEVICE"]


def integrator(**changes):
    return LoopDescription(**{
        "source": """kernel void add(global const float* x, global float* sum, global half* y,
                                     float gain) {
                       const size_t i = get_global_id(0);
                       sum[i] += gain * x[i];
                       vstore_half(sum[i], i, y);
                     }""",
        "buffers": [BufferDescription("x", Role.input, shape=(2, 3)),
                    BufferDescription("sum", initial=numpy.ones((2, 3), numpy.float32)),
                    BufferDescription("y", Role.output, shape=(2, 3), type=ElementType.float16)],
        "kernels": [KernelDescription("add", [6], ["x", "sum", "y", 2])],
        "devices": [DEVICE], "technique": Technique.copy, **changes})


class Names(unittest.TestCase):
    """The module passes fields and members by their order, so that must be the headers'."""

    HEADERS = re.sub("//.*", "", "".join(
        file.read_text() for file in (SOURCE / "include/tactus").glob("*.hpp")))

    def test_members_and_fields_are_those_of_the_headers(self):
        compared = 0
        for name in tactus.__all__:
            ours = getattr(tactus, name)
            if isinstance(ours, enum.EnumMeta):
                body = re.search(rf"enum class {name}\b.*?{{(.*?)}}", self.HEADERS, re.S)[1]
                self.assertEqual([(member.value, member.name) for member in ours],
                                 list(enumerate(re.findall(r"\w+", body))))
            elif hasattr(ours, "__dataclass_fields__"):
                indent, body = re.search(rf"^( *)struct {name} {{(.*?)^\1}};", self.HEADERS,
                                         re.S | re.M).groups()
                fields = re.findall(rf"^{indent}  \S[^=\n]* (\w+)(?: = .*|\{{0}})?;", body, re.M)
                self.assertEqual([field.rstrip("_") for field in ours.__dataclass_fields__], fields)
            else:
                continue
            compared += 1
        self.assertGreater(compared, 25)

    def test_the_stubs_name_what_the_native_module_has(self):
        stubs = ast.parse((Path(tactus.__file__).parent / "_native.pyi").read_text())
        for node in stubs.body:
            if isinstance(node, ast.ClassDef):
                native = vars(getattr(tactus._native, node.name))
                self.assertEqual({name for name in native if not name.startswith("_")},
                                 {one.name for one in node.body if not one.name.startswith("_")})
            elif isinstance(node, ast.FunctionDef):
                self.assertTrue(callable(getattr(tactus._native, node.name)))

    def test_the_defaults_are_those_of_a_spec(self):
        with tempfile.NamedTemporaryFile("w", suffix=".json") as spec:
            print("{}", file=spec, flush=True)
            self.assertEqual(tactus.load_loop(spec.name), LoopDescription())


class Loops(unittest.TestCase):
    def test_views_state_and_samples(self):
        loop = tactus.prepare(integrator(sample_capacity=4))
        x, y = loop.input("x"), loop.output("y")
        x[:] = numpy.arange(6).reshape(2, 3)
        with loop.start() as running:
            result = running.step()
            self.assertEqual((result.ok(), result.outputs, result.age, result.reason),
                             (True, Outputs.fresh, 0, None))
            self.assertEqual((y.dtype, y.tolist()), (numpy.float16, [[1, 3, 5], [7, 9, 11]]))
            loop.write_state("sum", -loop.read_state("sum"))
            running.step_at(time.monotonic())
            self.assertTrue((y == -1).all())
            loop.reset_state()
            self.assertTrue((loop.read_state("sum") == 1).all())
        self.assertRaisesRegex(tactus.Error, "has ended", running.step)
        self.assertEqual([sample.step for sample in loop.take_samples()], [0, 1])
        self.assertGreaterEqual(loop.statistics().latency.max, result.latency)
        self.assertFalse(y.flags.writeable)
        del loop, running
        gc.collect()
        self.assertTrue((y == -1).all())

    def test_every_half_is_rounded_as_numpy_does(self):
        random = numpy.random.default_rng(1)
        values = random.uniform(-1, 1, 5000) * 2.0 ** random.integers(-28, 16, 5000)
        description = integrator()
        description.buffers.append(BufferDescription(
            "halves", Role.constant, values.size, ElementType.float16, values.tolist()))
        self.assertEqual(tactus.prepare(description).read_state("halves").tobytes(),
                         values.astype(numpy.float16).tobytes())

    def test_large_integers_stay_exact(self):
        description = integrator()
        values = [2**64 - 1, 2**53 + 1]
        description.buffers.append(
            BufferDescription("n", Role.state, 2, ElementType.uint64, values))
        loop = tactus.prepare(description)
        self.assertEqual(loop.read_state("n").tolist(), values)
        loop.write_state("n", values[::-1])
        self.assertEqual(loop.read_state("n").tolist(), values[::-1])
        for wrong in (-1, 1.5, 2**64):
            self.assertRaisesRegex(tactus.Error, "cannot hold", loop.write_state, "n", [0, wrong])

    def test_a_read_only_input_has_a_read_only_view(self):
        description = integrator()
        description.buffers[0].memory.host = bytes(24)
        self.assertFalse(tactus.prepare(description).input("x").flags.writeable)

    def test_another_thread_may_read_the_state_meanwhile(self):
        loop = tactus.prepare(integrator())
        loop.input("x")[:] = 0.5
        y, seen = loop.output("y"), []
        reader = threading.Thread(
            target=lambda: seen.extend(loop.read_state("sum")[0, 0] for _ in range(2000)))
        with loop.start() as running:
            reader.start()
            for step in range(2000):
                running.step()
                self.assertEqual(y[1, 2], step + 2)
            reader.join()
        self.assertEqual(sorted(seen), seen)

    def test_ctrl_c_in_a_callback_is_raised_when_the_call_returns(self):
        loop = tactus.prepare(integrator(deadline=0.1, on_miss=MissPolicy.fallback))
        signal.signal(signal.SIGINT, signal.default_int_handler)
        loop.set_fallback(lambda: signal.raise_signal(signal.SIGINT))
        with loop.start() as running:
            self.assertRaises(KeyboardInterrupt, running.step_at, time.monotonic() - 0.1)

    def test_the_users_own_array_is_the_port_and_is_kept_alive(self):
        description = integrator()
        frame = numpy.full((2, 3), 4, numpy.float32)
        address = frame.ctypes.data
        description.buffers[0] = BufferDescription("x", Role.input, memory=UserMemory(host=frame))
        loop = tactus.prepare(description)
        del frame, description
        others = [numpy.zeros((2, 3), numpy.float32) for _ in range(100)]
        self.assertEqual(loop.input("x").ctypes.data, address)
        self.assertNotIn(address, [other.ctypes.data for other in others])
        loop.start().step()
        self.assertTrue((loop.output("y") == 9).all())

    def test_each_mistake_is_named(self):
        wide = numpy.zeros((2, 6), numpy.float32)
        for buffer, cause in (
                (dict(shape=(3, 2), initial=wide[:, :3]), r"the shape \(2, 3\), but .* \(3, 2\)"),
                (dict(count=6, type=ElementType.float32, initial=numpy.zeros(6)), "holds float64"),
                (dict(memory=UserMemory(host=wide[:, ::2])), "not contiguous"),
                (dict(count=6, memory=UserMemory(host=[0] * 6)), "cannot be used in place"),
                (dict(memory=UserMemory(device=wide)), "is not on"),
                (dict(count=6, initial="absent.npy"), "absent.npy"),
                (dict(shape=(2, 3), initial=[[1] * 6]), r"list has the shape \(1, 6\)"),
                (dict(count=6, memory=wide), "'memory' must be of the type UserMemory"),
                (dict(count=6, type="float32"), "'type' must be of the type ElementType"),
                (dict(count=-6), "BufferDescription.count cannot be -6"),
                (dict(count=6, role="input"), "BufferDescription.role cannot be 'input'")):
            description = integrator()
            description.buffers[0] = BufferDescription("x", **{"role": Role.input, **buffer})
            with self.subTest(cause):
                self.assertRaisesRegex(tactus.Error, cause, tactus.prepare, description)
        loop = tactus.prepare(integrator())
        self.assertRaisesRegex(tactus.Error, "holds float64", loop.write_state, "sum", wide + [0.0])
        self.assertRaisesRegex(tactus.Error, "is not an input", loop.input, "y")
        self.assertIn("monotonic", loop.start().step_at(time.time()).reason)

    def test_a_fallback_that_raises_is_reported_and_the_run_goes_on(self):
        loop = tactus.prepare(integrator(deadline=0.5, on_miss=MissPolicy.fallback))
        safe = loop.fallback_output("y")

        def fallback():
            safe[:] = 7
            raise ValueError("in the fallback")

        loop.set_fallback(fallback)
        reports = []
        self.addCleanup(setattr, sys, "unraisablehook", sys.unraisablehook)
        sys.unraisablehook = reports.append
        result = loop.start().step_at(time.monotonic() - 0.5)
        self.assertEqual((result.ok(), result.outputs), (True, Outputs.fallback))
        self.assertTrue((loop.output("y") == 7).all())
        self.assertIn("in the fallback", str(reports[0].exc_value))

    def test_other_threads_run_while_it_waits_but_cannot_end_the_run(self):
        running = tactus.prepare(integrator(period=1)).start()
        running.step()
        waiter = threading.Thread(target=running.step)
        waiter.start()
        time.sleep(0.2)
        self.assertRaisesRegex(tactus.Error, "in use", running.stop)
        waiter.join()

    def test_a_spec_is_compared(self):
        description = tactus.load_loop(SOURCE / "examples/echo/loop.json")
        description.devices = [DEVICE]
        rows = tactus.compare_techniques(description, 10).techniques
        self.assertEqual([(row.technique, row.has_same_outputs) for row in rows[:2]],
                         [(Technique.copy, True), (Technique.pinned, True)])

    def test_tasks(self):
        self.assertEqual(len(tactus.load_tasks(SOURCE / "examples/tasks/loop.json").tasks), 2)
        tasks = tactus.prepare_tasks(tactus.TaskSetDescription(
            [tactus.TaskDescription("add", integrator(period=0.002))], device=DEVICE, force=True))
        ports = tasks.ports("add")
        seen = []
        tasks.set_callbacks("add", lambda: ports.input("x").fill(1),
                            lambda result: seen.append(float(ports.read_state("sum")[0, 0])))
        with tasks.start() as running:
            while len(seen) < 3:
                self.assertTrue(running.run_for(0.005).ok())
        self.assertEqual(seen[:3], [3, 5, 7])
        self.assertEqual(tasks.analysis()[0].name, "add")


if __name__ == "__main__":
    unittest.main()
