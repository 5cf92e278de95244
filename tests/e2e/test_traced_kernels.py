"""analyze, classify and scale on a trace, and on typedefs and structures."""
from harness import DEVICE, Case, needs_plain_build, sample

KERNELS = """
typedef float real;
typedef struct { char tag; int first; real gain; int2 step; } Window;
kernel void window(global real* x, Window w, real bias, local real* spare) {
  int i = w.first + get_global_id(0) * w.step.y;
  x[i] = x[i] * w.gain + bias;
}"""
PROGRAM = f'''
import struct
import numpy as np
import pyopencl as cl
context = cl.Context([cl.get_platforms()[0].get_devices()[0]])
queue = cl.CommandQueue(context)
x = cl.Buffer(context, cl.mem_flags.READ_WRITE, 1 << 16)
first = cl.Program(context, """{KERNELS}""").build(cache_dir=False)
for items in (64, 1024, 256):
    first.window(queue, (items,), (16,), x, struct.pack("<b3xif4x2i", 1, items // 8, 2, 9, 1),
                 np.float32(1), cl.LocalMemory(64))
second = cl.Program(context, "kernel void window(global int* x) {{ x[get_global_id(0)] = N; }}")
second.build("-DN=3", cache_dir=False).window(queue, (32,), None, x, global_offset=(8,))
queue.finish()
'''


class TracedKernels(Case):
    def setUp(self):
        super().setUp()
        self.need_clang()

    def trace(self):
        self.tactus("trace", "-o", "t.trace", "--", self.python_with("pyopencl"), "-c", PROGRAM)

    @needs_plain_build
    def test_the_largest_launch_of_each_program_is_analysed(self):
        self.trace()
        first, second = self.tactus("analyze", "t.trace").json["kernels"]
        self.assertEqual(first["launch"], {"global": [1024], "local": [16]})
        self.assertEqual(first["buffers"][0]["written_bytes"], [[128 * 4, 1152 * 4]])
        self.assertEqual((second["name"], second["buffers"][0]["written_bytes"]),
                         ("window#2", [[32, 160]]))
        [part] = self.tactus("analyze", "t.trace", "--kernel", "window", "--groups",
                             "1").json["kernels"]
        self.assertEqual(part["buffers"][0]["read_bytes"], [[144 * 4, 160 * 4]])

    @needs_plain_build
    def test_traced_kernels_are_measured_or_told_of(self):
        self.trace()
        result = self.tactus("classify", "t.trace", "-d", DEVICE)
        [kernel] = result.json["kernels"]
        self.assertEqual((kernel["name"], kernel["bytes"]), ("window", 8192))
        self.assertIn("'window#2' cannot be measured, because it is launched with an offset",
                      result.stderr)
        self.assertRefused("it has: window, window#2", "classify", "t.trace", "--kernel", "w")
        self.assertRefused("its own sizes", "classify", "t.trace", "--global", "4")
        if self.two_devices()[0] == "cl:0@0":
            [scaled] = self.tactus("scale", "t.trace", "--cores", "1").json["kernels"]
            self.assertEqual(scaled["rows"], 64)

    def test_a_number_that_does_not_fit_is_refused(self):
        (self.folder / "k.cl").write_text("kernel void k(global int* x, ushort n) { x[n] = 1; }")
        command = ["analyze", "k.cl", "--kernel", "k", "--global", "1", "--arg"]
        self.tactus(*command, "n=65535")
        self.assertRefused("does not fit", *command, "n=65536")

    def test_an_older_trace_is_refused_with_the_reason(self):
        self.assertRefused("from version 7 on", "analyze", sample("v4.trace"))

    def test_typedefs_and_structures_are_given_as_numbers(self):
        (self.folder / "k.cl").write_text(KERNELS)
        launch = ["k.cl", "--kernel", "window", "--global", "64", "--arg"]
        [kernel] = self.tactus("analyze", *launch, "w=1:10:0.5:9:1").json["kernels"]
        self.assertEqual(kernel["buffers"][0]["written_bytes"], [[40, 296]])
        [kernel] = self.tactus("classify", *launch, "w=1:10:0.5:9:1,bias=2.5,spare=4", "-d",
                               DEVICE).json["kernels"]
        self.assertIsNotNone(kernel["class"])
        for text in ("w=1:10", "w=1:10:0.5:9:1:1", "w=1:x:0.5:9:1"):
            self.assertRefused("w=char:int:float:int:int", "classify", *launch, text)
        self.assertRefused("parameter 'w'", "classify", *launch, "w=300:10:0.5:9:1")
