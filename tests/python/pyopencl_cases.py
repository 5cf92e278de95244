"""PyOpenCL's arrays as a loop's work. tests/e2e/test_python.py runs this."""
import os
import unittest

import numpy
import pyopencl
import pyopencl.array

import tactus
from tactus import BufferDescription, LoopDescription, Role, UserMemory, WorkDescription

DEVICE = os.environ["TACTUS_TEST_DEVICE"]


class Work(unittest.TestCase):
    def setUp(self):
        devices = [device for platform in pyopencl.get_platforms()
                   for device in platform.get_devices()]
        self.context = pyopencl.Context([devices[int(DEVICE.removeprefix("cl:"))]])

    def prepare(self, buffers, enqueue):
        return tactus.prepare(LoopDescription(
            buffers=buffers, devices=[DEVICE], context=self.context,
            technique=tactus.Technique.pinned, work=WorkDescription(enqueue, has_own_state=False)))

    @staticmethod
    def array(step, name):
        buffer = step.opencl_buffer(name)
        return pyopencl.array.Array(pyopencl.CommandQueue.from_int_ptr(step.opencl_queue()),
                                    buffer.shape, buffer.dtype,
                                    data=pyopencl.Buffer.from_int_ptr(buffer.handle))

    def test_one_loop_takes_anothers_state_by_dlpack(self):
        queue = pyopencl.CommandQueue(self.context)
        total = pyopencl.array.to_device(queue, numpy.arange(4, dtype=numpy.float32))

        def add(step):
            own = self.array(step, "total")
            own += self.array(step, "x")

        def double(step):
            self.array(step, "y")[:] = 2 * self.array(step, "x")

        first = self.prepare([BufferDescription("x", Role.input, 4, initial=10),
                              BufferDescription("total", memory=UserMemory(device=total))], add)
        shared = UserMemory(device=first.device_side("total"), stays_on_device=True)
        second = self.prepare([BufferDescription("x", Role.input, memory=shared),
                               BufferDescription("y", Role.output, 4)], double)
        self.assertEqual(total.get().tolist(), [0, 1, 2, 3])
        self.assertTrue(first.start().step().ok() and second.start().step().ok())
        self.assertEqual(second.output("y").tolist(), [20, 22, 24, 26])

    def test_a_handle_of_another_kind_is_refused(self):
        self.context = pyopencl.CommandQueue(self.context)
        with self.assertRaisesRegex(tactus.Error, "'context' cannot be of the type CommandQueue"):
            self.prepare([], lambda step: None)

    def test_what_a_callback_raises_is_the_reason(self):
        with self.assertRaisesRegex(tactus.Error, "ZeroDivisionError"):
            self.prepare([], lambda step: 1 / 0)
        with self.assertRaisesRegex(tactus.Error, "a handle of CUDA"):
            self.prepare([], lambda step: step.cuda_stream())


if __name__ == "__main__":
    unittest.main()
