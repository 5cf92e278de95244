import importlib.util
import json
import sys
import unittest

from harness import SOURCE, Case, CudaCase, host, line_of, needs_plain_build


class FakeDriver(Case):
    def test_a_free_waits_unless_nothing_can_tell(self):
        deferred, due, kept = "mark |", "mark | wait-for-mark", "wait |"
        expected = {"same_stream": deferred, "download_awaited": deferred,
                    "ordinary_upload": deferred, "pinned_unused": deferred,
                    "then_other_stream": due, "then_other_thread": due, "then_query": due,
                    "then_stream_remade": due,
                    "two_streams": kept, "download": kept, "pinned_upload": kept,
                    "pinned_argument": kept, "pinned_in_a_table": kept, "managed": kept,
                    "host_function": kept, "graph": kept, "capture": "free |",
                    "pinned_in_another_context": "wait wait |",
                    "pinned_in_a_tensor_map": kept, "stream_of_another_context": kept,
                    "then_priority": deferred, "then_no_overlap": deferred,
                    "then_overlap": deferred, "then_overlap_twice": "mark | overlap",
                    "then_unknown_attribute": due, "then_newer_function": due,
                    "pool_on_device": deferred, "newer_function_unused": deferred,
                    "pinned_in_a_texture": kept}
        seen = {name: self.tactus("run", "--", *host("cuda_free_host", name)).stdout.strip()
                for name in expected}
        self.assertEqual(seen, expected)
        always = self.tactus("run", "--wait-on-free", "--", *host("cuda_free_host", "same_stream"))
        self.assertEqual(always.stdout.strip(), kept)
        self.assertIn("frees wait because --wait-on-free", always.stderr)

    def test_whatever_is_not_known_to_be_safe_keeps_every_wait_and_is_named(self):
        for program, scenario, cause in [
                ("cuda_free_host", "unknown_attribute", "launch attribute 900"),
                ("cuda_free_host", "pool_on_host", "pool that the host can reach"),
                ("cuda_free_host", "newer_function", "cuMemcpyWithAttributesAsync"),
                ("cuda_free_host", "egl_stream", "cuEGLStreamProducerPresentFrame"),
                # A function that is linked to may be called at any time.
                ("cuda_import_host", "same_stream", "cuEGLStreamProducerPresentFrame")]:
            with self.subTest(scenario):
                run = self.tactus("run", "--", *host(program, scenario))
                self.assertEqual(run.stdout.strip(), "wait |")
                self.assertRegex(run.stderr, f"frees wait because .*{cause}")
                self.assertIn(cause, run.json["reasons_to_wait"][0])

    def test_queries_and_errors_are_those_of_a_buffer_of_its_own(self):
        self.assertEqual(self.tactus("run", "--", *host("cuda_free_host", "queries")).stdout,
                         "0 1000 500 1 1 1 1 ")

    def test_device_and_pinned_memory_are_planned_and_the_rest_is_counted(self):
        command = host("cuda_host", "every_kind")
        self.tactus("trace", "--", *command)
        pools = {pool["memory"]: pool["pool_bytes"] for pool in self.tactus("plan").json["pools"]}
        self.assertEqual((pools.pop("cuda-device"), pools.pop("cuda-pinned"), sorted(pools)),
                         (1024 + 2048, 16384, ["cuda-managed", "cuda-stream-ordered"]))
        run = self.tactus("run", "--plan", "tactus.plan", "--strict", "--", *command).json
        self.assertEqual((run["hits"], run["blocks"], run["launches"]), (4, 3, 2))
        # This driver has no virtual memory, from which stream-ordered memory would be served.
        self.assertEqual(run["passed_through"], dict.fromkeys(
            ("host_memory", "stream_ordered", "virtual_memory"), 1))

    def test_the_steady_state_makes_no_driver_allocation(self):
        command = host("cuda_host", "long_run")
        self.tactus("trace", "--", *command, environment={"TACTUS_TEST_EVENTS": "6000"})
        self.tactus("plan", "--effort", "1")
        run = self.tactus("run", "--plan", "tactus.plan", "--trace", "below", "--", *command,
                          environment={"TACTUS_TEST_EVENTS": "60000"}).json
        self.assertEqual((run["hits"], run["misses"]), (20000, 0))
        self.assertEqual(self.tactus("report", "below").json["allocations"], 1)

    def test_a_shared_buffer_is_refused_until_a_plan_leaves_it_to_the_driver(self):
        command = host("cuda_free_host", "shares")
        self.assertIn("cannot be shared", self.tactus("run", "--", *command, status=3).stderr)
        self.tactus("trace", "--", *command)
        plan = self.tactus("plan").json
        run = self.tactus("run", "--plan", "tactus.plan", "--", *command).json
        self.assertEqual((run["hits"], run["passed_through"]), (1, {"unpooled_size": 1}))
        plan["pools"][0]["unpooled_sizes"] = []
        (self.folder / "tactus.plan").write_text(json.dumps(plan))
        strict = self.tactus("run", "--plan", "tactus.plan", "--strict", "--", *command, status=3)
        self.assertIn("error 2 ", strict.stderr)
        self.assertEqual(strict.json["refusals"][0]["frames"][0]["line"],
                         line_of("cuda_free_host.cpp", "shared"))

    def test_the_runtimes_way_in_and_a_destroyed_context(self):
        for scenario in ("as_the_runtime_does", "context_destroyed"):
            run = self.tactus("run", "--", *host("cuda_host", scenario))
            self.assertEqual(run.json["blocks"], 1)


@needs_plain_build
class RealCard(CudaCase):
    maxDiff = None

    def build(self, *options):
        self.nvcc("-std=c++20", "-arch=native", "-I", SOURCE, *options,
                  "-lcuda", SOURCE / "tests/hosts/cuda_pool_host.cu")

    def assertUnchanged(self, scenario, *ways):
        """Gives what the pool did in the first way, and the output."""
        expected = self.tactus("trace", "--", "./program", scenario).stdout
        self.tactus("plan")
        runs = [self.tactus("run", "--no-pageable-access", *options, "--", "./program", scenario)
                for options in (["--plan", "tactus.plan"], *ways)]
        self.assertEqual([run.stdout for run in runs], [expected] * len(runs), scenario)
        self.assertGreater(runs[0].json["hits"], 0)
        return {**runs[0].json, "stdout": expected}

    def test_programs_cannot_tell(self):
        self.build()
        for scenario in ("relies_on_the_wait", "later_kernel_awaits_host", "random_programs"):
            with self.subTest(scenario):
                run = self.assertUnchanged(scenario, [], ["--poison"])
                self.assertGreater(run["frees_without_wait"], 0, run)
        for scenario in ("queries", "capture_and_reset"):
            with self.subTest(scenario):
                self.assertUnchanged(scenario, [])
        self.assertUnchanged("shares_with_a_child")
        self.assertEqual(self.assertUnchanged("overlapped_launch", [])["stdout"], "2\n")
        self.assertEqual(self.assertUnchanged("pool_in_host_memory", [])["stdout"], "42\n")

    def test_a_managed_variable_and_a_default_stream_for_each_thread(self):
        self.build("-DWITH_MANAGED_VARIABLE", "-cudart", "shared", "--default-stream", "per-thread")
        self.assertUnchanged("managed_variable_written")

    @unittest.skipUnless(importlib.util.find_spec("torchvision"), "PyTorch is not installed")
    def test_pytorch_without_its_pool(self):
        self.environment["PYTORCH_NO_CUDA_MEMORY_CACHING"] = "1"
        command = [sys.executable, SOURCE / "tests/workloads/torch_resnet.py", "2"]
        expected = self.tactus("trace", "--", *command, "3").stdout
        self.tactus("plan")
        run = self.tactus("run", "--plan", "tactus.plan", "--strict", "--no-pageable-access", "--",
                          *command, "20")
        self.assertEqual(run.stdout, expected)
        self.assertGreater(run.json["frees_without_wait"], 20 * run.json["waits_kept"])
