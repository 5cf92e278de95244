import importlib.util
import json
import sys
import unittest

from harness import (BUILD, MIB, SANITIZED, SOURCE, Case, CudaCase, host, line_of,
                     needs_plain_build, sample)


def without_zeros(counts):
    return {name: count for name, count in counts.items() if count}


def commands_by_line(report):
    return {site["frames"][0]["line"]: site["commands"] for site in report["call_sites"]}


class FakeDriver(Case):
    def report_on(self, scenario):
        return self.report_of(host("cuda_host", scenario))

    def test_every_kind_of_memory_and_command(self):
        report = self.report_on("every_kind")
        kinds = ("device", "pinned", "registered", "managed", "pitched", "stream_ordered",
                 "virtual")
        self.assertEqual(without_zeros(report["allocations_by_kind"]), dict.fromkeys(kinds, 1))
        self.assertEqual(without_zeros(report["operations_by_kind"]), {
            "launch": 2, "upload": 1, "download": 2, "copy": 1, "fill": 1, "synchronise": 2})
        self.assertEqual(report["peak_requested_bytes"],
                         1000 + 2048 + 4000 + 8000 + 16000 + 32000 + 64000)
        self.assertEqual(report["leaked_bytes"], 1000)
        commands = commands_by_line(report)
        self.assertEqual(commands[line_of("cuda_host.cpp", "device")],
                         {"cuMemcpyHtoD": 1, "filters::scale": 1, "cuMemcpyDtoH": 1})
        self.assertEqual(commands[line_of("cuda_host.cpp", "virtual")], {"filters::scale": 1})
        # A pool each of device, pinned and managed memory, and a chunk of stream-ordered memory.
        charged = self.tactus("report", "--profile", sample("v2.profile")).json
        self.assertEqual(charged["peak_real_bytes"], (2 + 2 + 2 + 32) * MIB)

    def test_functions_that_are_looked_up_as_the_runtime_does(self):
        report = self.report_on("as_the_runtime_does")
        self.assertEqual((report["allocations"], report["leaked_bytes"]), (1, 0))
        self.assertEqual(report["operations_by_kind"]["fill"], 2)

    def test_a_loader_whose_pointers_have_the_drivers_names(self):
        driver = {"LD_LIBRARY_PATH": str(BUILD / "tests/fake_cuda")}
        self.assertEqual(self.report_of(host("pointer_host"), environment=driver)["allocations"], 2)
        if not SANITIZED:
            opened = [sys.executable, "-c", "import ctypes, sys; ctypes.CDLL(sys.argv[1])",
                      BUILD / "tests/libpointer_loader.so"]
            self.assertEqual(self.report_of(opened, environment=driver)["allocations"], 1)

    def test_what_is_not_understood_is_forwarded_and_named(self):
        self.assertIn("not understood, so what they do is not counted: cuIpcOpenMemHandle, "
                      "cuMemAllocManaged", self.report_on("not_understood")["notes"][0])

    def test_refused_calls_and_null_arguments_leave_no_record(self):
        report = self.report_on("refused")
        self.assertEqual([report[key] for key in ("allocations", "commands", "leaked_bytes")],
                         [1, 0, 100])

    def test_an_exception_passes_through_the_hooks(self):
        traced = self.tactus("trace", "--", *host("cuda_host", "throws"))
        self.assertEqual(traced.stdout, "from inside the driver\n")
        self.assertEqual(self.tactus("report").json["allocations"], 1)

    def test_a_destroyed_context_frees_its_memory(self):
        self.assertEqual(self.report_on("context_destroyed")["leaked_bytes"], 0)

    def test_memory_that_kernels_can_reach_unseen_is_not_called_unused(self):
        report = self.report_on("hidden_uses")
        self.assertEqual((report["allocations"], report["findings"]), (3, []))

    def test_memory_with_a_tensor_map_is_not_called_unused(self):
        findings = self.report_on("tensor_maps")["findings"]
        self.assertEqual([(found["kind"], found["frames"][0]["line"]) for found in findings],
                         [("unused", line_of("cuda_host.cpp", "in no map"))])


@needs_plain_build
class RealCard(CudaCase):
    def build(self, *options):
        self.nvcc("-g", "-arch=native", *options, "-lcupti", "-lcuda",
                  SOURCE / "tests/hosts/cuda_runtime_host.cu")

    def assertCountsMatchCupti(self):
        expected = json.loads(self.execute("./program", "cupti").stdout)
        report = self.report_of(["./program"])
        self.assertEqual({
            **without_zeros(report["operations_by_kind"]), "allocations": report["allocations"],
            "releases": report["allocations"] - report["leaked_allocations"],
            "bytes": sum(site["bytes"] for site in report["call_sites"])}, expected)
        self.assertEqual(commands_by_line(report)[line_of("cuda_runtime_host.cu", "device")]["add"],
                         10)
        self.assertEqual(report["processes"][0]["unknown_calls"], [])

    def test_the_static_runtime(self):
        self.build("-cudart", "static")
        self.tactus("probe", "-d", "cuda:0", "--sequences", "1")
        self.assertCountsMatchCupti()
        report = self.report_of(["./program", "other_kinds"])
        self.assertEqual(without_zeros(report["allocations_by_kind"]),
                         {"device": 1, "registered": 1, "virtual": 1})
        self.assertEqual((report["leaked_bytes"], report["peak_real_bytes"]), (0, 2 * MIB))
        self.assertNotIn("unused", [finding["kind"] for finding in report["findings"]])

    def test_the_shared_runtime_with_a_default_stream_for_each_thread(self):
        self.build("-cudart", "shared", "--default-stream", "per-thread")
        self.assertCountsMatchCupti()

    @unittest.skipUnless(importlib.util.find_spec("torchvision"), "PyTorch is not installed")
    def test_pytorch_reserves_what_the_trace_shows(self):
        traced = self.tactus("trace", "--", sys.executable,
                             SOURCE / "tests/workloads/torch_resnet.py", "2", "12")
        reserved = int(traced.stderr.splitlines()[-2].split()[1])
        report = self.tactus("report").json
        # The rest is what cuBLAS and cuDNN take for themselves.
        self.assertTrue(reserved <= report["peak_requested_bytes"] <= reserved + 80 * MIB)
        self.assertGreaterEqual(report["phases"]["steady"]["iterations"], 10)

    @unittest.skipUnless(importlib.util.find_spec("cupy"), "CuPy is not installed")
    def test_cupy(self):
        script = ("import cupy; cupy.cuda.set_allocator(None); a = cupy.zeros(1000)\n"
                  "for _ in range(20): a = a + 1\n"
                  "print(a.get()[0])")
        self.assertEqual(self.tactus("trace", "--", sys.executable, "-c", script).stdout, "20.0\n")
        report = self.tactus("report").json
        self.assertEqual((report["allocations"], report["operations_by_kind"]["launch"]), (21, 20))
        self.assertIn("loop-allocation", [finding["kind"] for finding in report["findings"]])
