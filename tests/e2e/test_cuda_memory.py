"""The whole memory of CUDA programs, and --lean, on a real card."""
import json
import shutil

from harness import MIB, SOURCE, TACTUS, CudaCase, line_of, needs_plain_build, sample


def parts_of(report):
    return {part["kind"]: part for part in report["peak_parts"]}


@needs_plain_build
class RealCard(CudaCase):
    def build(self, *options):
        self.nvcc("-std=c++20", "-g", *(options or ["-arch=native"]),
                  SOURCE / "tests/hosts/cuda_memory_host.cu")

    def report_on(self, scenario):
        self.tactus("trace", "--", "./program", scenario)
        report = self.tactus("report").json
        self.assertEqual(report["peak_total_basis"], "measured")
        self.assertEqual(sum(part["bytes"] for part in report["peak_parts"]),
                         report["peak_total_bytes"])
        self.assertEqual(report["processes"][0]["unknown_calls"], [])
        return report

    def assertPart(self, kind, least_mib, site=None):
        with self.subTest(kind):
            part = parts_of(self.report_on(kind))[kind]
            self.assertGreaterEqual(part["bytes"], least_mib * MIB)
            if site:
                self.assertIn(line_of("cuda_memory_host.cu", site),
                              [frame["line"] for frame in part["sources"][0]["frames"]])

    def run_lean(self, scenario, *options, status=0):
        """Gives the reasons for which the stacks were kept, and the report of that run."""
        bare = self.execute("./program", scenario, status=status)
        run = self.tactus("run", "--lean", *options, "--trace", "lean.trace", "--", "./program",
                          scenario, status=status)
        self.assertEqual(run.stdout, bare.stdout, scenario)
        self.assertIn(bare.stderr, run.stderr)
        self.assertGreater(run.json["lean_contexts"], 0)
        reasons = " ".join(run.json["reasons_to_keep_stacks"])
        return reasons, self.tactus("report", "lean.trace").json

    def assertKeepsStacks(self, scenario, reason):
        with self.subTest(scenario):
            self.assertIn(reason, self.run_lean(scenario)[0])
            self.assertIsNone(self.report_on(scenario)["peak_lean_bytes"])

    def test_each_part_is_found(self):
        self.build()
        self.assertPart("buffers", 400, "each")
        self.assertPart("arrays", 190, "array")
        self.assertPart("stream_ordered_reserve", 300)
        self.assertPart("graphs", 200)
        self.assertPart("pinned", 200)
        self.assertPart("kernel_stacks", 8, "large stack")
        report = self.tactus("report").json
        self.assertEqual(parts_of(report)["kernel_stacks"]["sources"][0]["name"], "with_arrays")
        self.assertIn("local-memory", [finding["kind"] for finding in report["findings"]])
        self.assertGreaterEqual(self.report_on("short_peak")["peak_device_bytes"],
                                self.report_on("context")["peak_device_bytes"] + 1000 * MIB)
        self.assertGreaterEqual(self.report_on("pool_regrows")["peak_device_bytes"], 1500 * MIB)

    def test_modules_and_the_heap(self):
        self.build("-arch=native", "-DWITH_DATA", "-DWITH_MALLOC")
        self.assertPart("modules", 100)
        self.assertPart("device_heap", 200)
        self.assertKeepsStacks("device_heap", "malloc")

    def test_another_card_is_predicted_from_its_profile(self):
        self.build()
        measured = self.report_on("kernel_stacks")["peak_total_bytes"]
        other = sample("v2.profile").read_text().replace("NVIDIA H", "Another H")
        (self.folder / "other").write_text(other)
        report = self.tactus("report", "--profile", "other").json
        self.assertEqual((report["peak_total_basis"], report["peak_measured_bytes"]),
                         ("predicted", measured))

    def test_lean_stacks_are_as_predicted_and_a_plan_sets_them_at_once(self):
        self.build()
        for scenario in ("buffers", "printf", "small_stack"):
            with self.subTest(scenario):
                bare = self.report_on(scenario)
                reasons, lean = self.run_lean(scenario)
                self.assertEqual(reasons, "")
                self.assertAlmostEqual(lean["peak_total_bytes"],
                                       bare["peak_lean_bytes"] or bare["peak_total_bytes"],
                                       delta=bare["peak_total_bytes"] / 50)
        self.assertEqual(self.tactus("plan").json["stack_bytes"], 400)
        self.assertEqual(self.run_lean("small_stack", "--plan", "tactus.plan")[0], "")
        self.assertEqual(self.run_lean("growth_beside_a_capture")[0], "")
        self.assertEqual(self.run_lean("failed_assertion", status=1)[0], "")

    def test_no_stack_overflows_because_of_lean(self):
        self.build()
        for scenario in ("recursion", "captured_recursion", "recursion_after_reset",
                         "recursion_beside_a_capture", "indirect_call"):
            self.assertKeepsStacks(scenario, "may recurse")
        self.assertKeepsStacks("recursion_in_a_node", "cuGraphAddKernelNode")
        self.assertKeepsStacks("own_limit", "sets their size itself")

    def test_nor_with_other_ways_to_build(self):
        for options, scenario, reason in (
                (["-arch=native", "-DWITH_ALLOCA"], "alloca", "alloca"),
                (["-arch=native", "-rdc=true"], "recursion", "compiled apart"),
                (["-arch=compute_75"], "recursion", "calls"),
                (["-arch=native", "-cudart=shared", "--default-stream=per-thread"],
                 "captured_recursion", "may recurse")):
            self.build(*options)
            self.assertKeepsStacks(scenario, reason)

    def test_the_probe_finds_the_stacks_that_a_kernel_is_charged_for(self):
        self.build()
        profile = self.tactus("probe", "-d", "cuda:0", "--sequences", "1").json
        self.assertEqual(profile["default_stack_bytes"], 1024)
        self.assertAlmostEqual(parts_of(self.report_on("kernel_stacks"))["kernel_stacks"]["bytes"],
                               8192 * profile["stack_threads"], delta=2 * MIB)

    def test_our_own_loops_are_lean_unless_a_kernel_may_recurse(self):
        echo = SOURCE / "examples/echo"
        shutil.copy(echo / "loop.json", self.folder)
        recursive = """
            __attribute__((noinline)) int down(int depth) {
              return depth < 2 ? depth : down(depth - 1) + down(depth - 2);
            }
            kernel void echo(global const float* in, global float* out) {
              out[get_global_id(0)] = down(9 + (int)in[get_global_id(0)]);
            }"""
        levels = []
        for source, first_output in (((echo / "echo.cl").read_text(), 3), (recursive, 55)):
            (self.folder / "echo.cl").write_text(source)
            loop = self.tactus("trace", "--", TACTUS, "loop", "loop.json", "-d", "cuda:0",
                               "--steps", "3", "--period", "0", "--deadline", "0", "--json", "-")
            self.assertEqual(json.loads(loop.stdout)["outputs"]["out"]["values"][0], first_output)
            moments = self.tactus("report").json["measured_over_time"]
            levels.append([moment["bytes"] for moment in moments if moment["bytes"] > 0][-1])
        self.assertLess(levels[0], levels[1] - 8 * MIB)
