"""Unmodified third-party libraries must give the same output bare, traced and pooled."""
import re
import shutil
from pathlib import Path

from harness import BUILD, DEVICE, SOURCE, Case, has_target, host, needs_plain_build

PIGLIT_TESTS = ("create-buffer", "enqueue-copy-buffer", "enqueue-copy-buffer-rect",
                "enqueue-fill-buffer", "enqueue-map-buffer", "enqueue-read_write-buffer",
                "get-mem-object-info", "retain_release-mem-object", "retain_release-context",
                "retain_release-command-queue", "set-kernel-arg")


@needs_plain_build
class Workloads(Case):
    def setUp(self):
        super().setUp()
        self.on_cpu = self.device()["type"] == "cpu"
        self.environment["XDG_CACHE_HOME"] = str(BUILD / "tests/kernel-cache")
        if self.on_cpu:
            self.environment["OPENCV_OPENCL_DEVICE"] = ":CPU:"
        else:
            # OpenCV opens libOpenCL.so, which need not be the loader that other programs link.
            self.environment["OPENCV_OPENCL_RUNTIME"] = "libOpenCL.so.1"

    def python_workload(self, module, script, *arguments):
        return [self.python_with(module), SOURCE / "tests/workloads" / script, *arguments]

    def needs(self, program):
        if not shutil.which(program):
            self.skipTest(f"{program} is not installed")

    def needs_target(self, name):
        if not has_target(name):
            self.skipTest(f"the library that {name} uses is not installed")

    def needs_first_device(self):
        if DEVICE != "cl:0":
            self.skipTest("this workload always takes the first device")

    def assertSameOutput(self, command, result_of=str, status=0):
        """Gives the report, and what the pool did with the plan."""
        bare = self.execute(*command, status=status)
        outputs = [self.tactus("trace", "--", *command, status=bare.returncode).stdout]
        report = self.tactus("report").json
        # A run that made no allocation gets no plan.
        has_plan = report["allocations"] > 0
        self.tactus("plan", status=0 if has_plan else 2)
        for options in (["--via", "preload"], ["--plan", "tactus.plan"] if has_plan else []):
            run = self.tactus("run", *options, "--", *command, status=bare.returncode)
            self.assertTrue(run.json["intercepted"])
            outputs.append(run.stdout)
        self.assertTrue(result_of(bare.stdout))
        self.assertEqual(list(map(result_of, outputs)), [result_of(bare.stdout)] * 3)
        return report, run.json

    def assertPooled(self, command, **options):
        report, run = self.assertSameOutput(command, **options)
        self.assertGreater(run["hits"], 0)
        self.assertEqual(run["hits"] + run["misses"] + run["passed_through"].get("host_memory", 0),
                         sum(report["allocations_by_kind"].get(kind, 0)
                             for kind in ("buffer", "image")))

    def assertSplits(self, command):
        """Against the first device alone, whose number of cores a library may go by."""
        self.need_clang()
        self.needs_first_device()
        devices = self.two_devices()
        fresh = {"XDG_CACHE_HOME": str(self.folder / "cache")}
        # First, so that the libraries' own caches hold binaries whose source has not been seen.
        whole = self.tactus("run", "--devices", devices[0], "--", *command, environment=fresh)
        split = self.tactus("run", "--devices", ",".join(devices), "--always-split", "--",
                            *command, environment=fresh)
        self.assertNotIn("binary", split.stderr)
        self.assertEqual(split.stdout, whole.stdout)
        self.assertGreater(split.json["launches_split"], 0)

    def test_opencv_split(self):
        self.assertSplits(self.python_workload("cv2", "opencv_umat.py", "edges", 2))

    def test_pyopencl_split(self):
        self.assertSplits(self.python_workload("pyopencl", "pyopencl_expr.py", "sub", 50000, 8))

    def test_viennacl_split(self):
        self.needs_target("viennacl_cg")
        self.assertSplits(host("viennacl_cg", 30, 2))

    def test_clblast_split(self):
        self.needs_target("clblast_gemm")
        self.assertSplits(host("clblast_gemm", 201, 2))

    def test_opencv_arithmetic(self):
        self.assertPooled(self.python_workload("cv2", "opencv_arith.py", 512, 5))

    def test_opencv_edges(self):
        self.assertPooled(self.python_workload("cv2", "opencv_umat.py", "edges", 3))

    def test_opencv_frees_in_any_order_within_the_headroom(self):
        command = self.python_workload("cv2", "opencv_farneback.py")
        expected = self.tactus("trace", "--", *command).stdout
        self.tactus("plan", "--headroom", "10%")
        for _ in range(3):
            run = self.tactus("run", "--plan", "tactus.plan", "--strict", "--", *command)
            self.assertEqual((run.stdout, run.json["refused"]), (expected, 0), run.stderr)

    def test_pyopencl(self):
        self.needs_first_device()
        for mode in ("plain", "pool", "sub"):
            self.assertPooled(self.python_workload("pyopencl", "pyopencl_expr.py", mode, 50000, 8))

    def test_pyopencl_shared_virtual_memory(self):
        self.needs_first_device()
        report, run = self.assertSameOutput(
            self.python_workload("pyopencl", "pyopencl_expr.py", "svm", 50000, 8))
        self.assertEqual(report["allocations_by_kind"]["svm"], 42)
        self.assertEqual((run["hits"], run["passed_through"]), (42, {}))

    def test_viennacl(self):
        self.needs_first_device()
        self.needs_target("viennacl_cg")
        self.assertPooled(host("viennacl_cg", 30, 2))

    def test_clblast_gemm(self):
        self.needs_target("clblast_gemm")
        self.assertPooled(host("clblast_gemm", 201, 3))

    def test_clblast_test_suite(self):
        self.needs_first_device()
        self.needs("clblast_test_xgemv")
        self.assertPooled(["clblast_test_xgemv"],
                          result_of=lambda text: re.findall(r"\d+ test\(s\) \w+", text))

    def test_ffmpeg(self):
        self.needs_first_device()
        self.needs("ffmpeg")
        filters = "avgblur_opencl=2,unsharp_opencl,sobel_opencl,transpose_opencl"
        self.assertPooled(["ffmpeg", "-nostdin", "-v", "error", "-init_hw_device", "opencl=cl:0.0",
                           "-filter_hw_device", "cl", "-f", "lavfi", "-i", "testsrc=size=160x120",
                           "-frames:v", "3", "-vf",
                           f"format=yuv420p,hwupload,{filters},hwdownload,format=yuv420p",
                           "-f", "framemd5", "-"])

    def test_piglit(self):
        folders = list(Path("/usr/lib").glob("*/piglit/bin"))
        if not folders:
            self.skipTest("piglit is not installed")
        for name in PIGLIT_TESTS:
            with self.subTest(name):
                self.assertSameOutput([folders[0] / f"cl-api-{name}"], status=None,
                                      result_of=lambda text: re.findall(r"PIGLIT: .*", text))
