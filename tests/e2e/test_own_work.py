"""Loops over the user's own work, files and binaries: from specs, from C, and in the examples."""
import csv
import json

from harness import BUILD, DEVICE, SOURCE, Case, host, sample


class OwnWork(Case):
    def spec(self, **fields):
        (self.folder / "loop.json").write_text(json.dumps(fields))
        return "loop.json"

    def test_from_c(self):
        buffers = [{"name": name, "role": role, "count": 1, "type": "int"}
                   for name, role in (("in", "input"), ("last", "state"), ("out", "output"))]
        buffers[1]["initial"] = 9
        spec = self.spec(buffers=buffers, deadline="2s", on_miss="hold", sample_capacity=9)
        self.assertEqual(self.execute(*host("c_work_host", spec, DEVICE)).stdout.splitlines(),
                         ["out 9, last 1", "out 5", "out 9", "held 1, age 1",
                          "buffer 'last' holds int, not half", "it gave the code 42"])
        saved = self.tactus("wcet", "samples.csv", status=1).json
        self.assertEqual((saved["samples"], saved["deadline"]), (4, 2e6))
        self.assertGreater(saved["parts"]["host_us"]["max"], 0)
        self.assertRefused("no kernel, and no work of your own", "loop", spec)

    def test_the_camera_example(self):
        self.assertIn("found in 30 of 30",
                      self.execute(BUILD / "examples/camera_frame", DEVICE).stdout)

    def test_the_clblast_example(self):
        self.need_target("clblast_controller", "CLBlast")
        self.assertIn("the mass is at 0.000",
                      self.execute(BUILD / "examples/clblast_controller", DEVICE).stdout)

    def test_the_examples_on_cuda(self):
        self.need_cuda()
        self.need_target("cublas_controller", "CUDA's toolkit")
        self.assertIn("the mass is at 0.000",
                      self.execute(BUILD / "examples/cublas_controller").stdout)
        self.assertIn("found in 30 of 30",
                      self.execute(BUILD / "examples/camera_frame", "cuda:0").stdout)

    def test_a_binary_in_a_spec(self):
        self.need_target("cuda_work_tests", "CUDA's toolkit")
        spec = self.spec(
            binary=str(BUILD / "tests/cuda_work/built.fatbin"), steps=3,
            buffers=[{"name": "in", "role": "input", "count": 2, "initial": [1, 2]},
                     {"name": "out", "role": "output", "count": 2}],
            kernels=[{"name": "count", "global": 1, "arguments": [{"value": 10, "type": "int"}]},
                     {"name": "arm::reverse", "global": 2, "local": 2,
                      "arguments": ["in", "out", 2, {"local": 8}]}])
        self.assertRefused("needs a CUDA device", "loop", spec, "-d", DEVICE)
        self.assertRefused("needs the kernels' source", "loop", spec, "--technique", "scheduled")
        self.need_cuda()
        result = self.tactus("loop", spec, "-d", "cuda:0").json
        self.assertEqual(result["outputs"]["out"]["values"], [34, 32])
        rows = self.tactus("loop", spec, "-d", "cuda:0", "--compare").json["techniques"]
        self.assertTrue(next(row for row in rows if row["technique"] == "ahead")["same_outputs"])


class NumpyFiles(Case):
    def save(self, statements):
        self.execute(self.python_with("numpy"), "-c",
                     f"from numpy import *\nfrom numpy import lib\n{statements}")

    def loop(self, file, status=0, **buffer):
        (self.folder / "k.cl").write_text("kernel void idle(global int* unused) {}")
        (self.folder / "loop.json").write_text(json.dumps({
            "source": "k.cl", "steps": 1, "technique": "copy", "devices": DEVICE,
            "buffers": [{"name": "m", "role": "output", "initial": file, **buffer},
                        {"name": "unused", "role": "state", "count": 1, "type": "int"}],
            "kernels": [{"name": "idle", "global": 1, "arguments": ["unused"]}]}))
        return self.tactus("loop", "loop.json", status=status)

    def test_each_type_order_and_version_that_numpy_writes(self):
        cases = {"uchar": ("u1", "C", 1), "short": (">i2", "F", 1), "ulong": ("u8", "C", 2),
                 "half": ("f2", "F", 3), "float": ("f4", "C", 1), "double": (">f8", "F", 1)}
        self.save("\n".join(
            f"lib.format.write_array(open('{name}.npy', 'wb'), arange(24).reshape(2, 3, 4)"
            f".astype('{code}', order='{order}'), ({version}, 0))"
            for name, (code, order, version) in cases.items()))
        for name in cases:
            with self.subTest(name):
                result = self.loop(f"{name}.npy", type=name, shape=[2, 3, 4]).json
                self.assertEqual(result["outputs"]["m"]["values"], list(range(24)))

    def test_a_wrong_file_is_named(self):
        self.save("save('m', zeros((2, 3), 'f4')); save('d', zeros(6)); savez('z', zeros(6)); "
                  "save('r', zeros(6, 'f4, f4')); save('b', zeros(6, bool))")
        for file, buffer, cause in (
                ("m.npy", {"shape": [3, 2]}, "shape is [2, 3], but that of buffer 'm' is [3, 2]"),
                ("m.npy", {"count": 5}, "its shape is [2, 3], but buffer 'm' has 5 elements"),
                ("d.npy", {"count": 6}, "it holds float64, but buffer 'm' holds float"),
                ("b.npy", {"count": 6}, "NumPy's type \"b1\""),
                ("r.npy", {"count": 6}, "it holds records"),
                ("z.npz", {"count": 6}, "but an archive"),
                ("none.npy", {"count": 6}, "none.npy")):
            with self.subTest(cause):
                self.assertIn(cause, self.loop(file, status=2, **buffer).stderr)


class DeviceTime(Case):
    def test_a_loops_samples_divide_each_response(self):
        self.tactus("loop", SOURCE / "examples/echo/loop.json", "--period", "0", "--steps", "200",
                    "-d", DEVICE, "--technique", "pinned", "--samples", "samples.csv")
        lines = (self.folder / "samples.csv").read_text().splitlines()
        rows = list(csv.DictReader(line for line in lines if not line.startswith("#")))
        self.assertEqual(len(rows), 200)
        for row in rows:
            self.assertAlmostEqual(float(row["device_us"]) + float(row["host_us"]),
                                   float(row["response_us"]), delta=0.0021)

    def test_wcet_tells_the_device_from_the_host(self):
        whole = self.tactus("wcet", sample("v2.samples"), status=1)
        self.assertIn("in the slowest step", whole.stdout)
        self.assertEqual({name: (part["median"], part["max"], part["in_slowest_step"])
                          for name, part in whole.json["parts"].items()},
                         {"device_us": (4.5, 30.0, 4.0), "host_us": (6.0, 96.0, 96.0)})
        part = self.tactus("wcet", sample("v2.samples"), "--column", "device_us", status=1).json
        self.assertEqual((part["samples"], part["max"], part["deadline"]), (5, 30.0, None))
        self.assertIn("1 of the steps gave up", str(part["problems"]))
        self.assertIsNone(self.tactus("wcet", sample("v1.samples"), status=1).json["parts"])

    def test_the_columns_may_be_in_any_letter_case(self):
        text = sample("v2.samples").read_text().replace("outputs,device_us", "Outputs,Device_us")
        (self.folder / "samples.csv").write_text(text)
        results = [self.tactus("wcet", file, status=1).json
                   for file in ("samples.csv", sample("v2.samples"))]
        self.assertEqual(*results)

    def test_a_device_without_a_clock_is_named(self):
        text = sample("v2.samples").read_text().replace("4.500,5.500", ",")
        (self.folder / "samples.csv").write_text(text)
        self.assertRefused("no time on the device", "wcet", "samples.csv", "--column", "device_us")
