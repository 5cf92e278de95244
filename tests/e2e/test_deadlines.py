"""Iterations, their causes and hazards, commands' times, and traces of a bounded size."""
import json
import subprocess
import time
from collections import Counter

from harness import (BUILD, MIB, TACTUS, Case, CudaCase, host, line_of, needs_plain_build, sample)

HAZARDS = {"allocation", "build", "module-load", "stack-growth", "pageable-copy", "device-wait",
           "default-stream"}


def hazards_of(report):
    return {(found["kind"], found["frames"][0]["line"]): found["count"]
            for found in report["findings"] if found["kind"] in HAZARDS}


class Plantings:
    """What holds on both APIs."""

    def plant(self, *causes, marking="plain", options=(), frames=60, each=3):
        traced = self.tactus("trace", *options, "--", self.program, 1, frames, 2000, each, marking,
                             *causes)
        self.planted = {int(frame): cause
                        for frame, cause in map(str.split, traced.stdout.splitlines())}
        return self.tactus("report", "--top", frames).json

    def site(self, marker):
        return line_of(self.source, marker)

    def assertCausesFound(self, report, sites):
        """A busy machine may delay a frame by more than its planting, or leave the tracer no time
        for its stack, so two of three suffice."""
        lines = {(cause, self.site(site)) for cause, site in sites.items()}
        # A busy thread has no stack for some of its launches.
        lines.add(("device", self.site("wait")))
        right = Counter(slow["cause"] for slow in report["iterations"]["slowest"]
                        if slow["cause"] == self.planted.get(slow["index"]) and slow["frames"]
                        and (slow["cause"], slow["frames"][0]["line"]) in lines)
        self.assertEqual({cause for cause, count in right.items() if count >= 2}, set(sites),
                         json.dumps([self.planted, report["iterations"]["slowest"][:24]]))

    def test_a_clean_loop_has_no_hazard(self):
        report = self.plant()
        self.assertEqual((report["iterations"]["count"], report["iterations"]["range"]), (60, None))
        self.tactus("report", "--fail-on", "hazards")

    def test_times_on_the_device_reach_perfetto_and_graphs(self):
        self.plant("device", options=["--times"], each=1, frames=20)
        self.tactus("report", "--perfetto", "out.json")
        events = json.loads((self.folder / "out.json").read_text())["traceEvents"]
        runs = [event for event in events if event.get("cat") == "device"
                and event["name"] == "solve"]
        self.assertEqual(len(runs), 20)
        self.assertEqual(sum(event.get("cat") == "iteration" for event in events), 20)
        self.tactus("graph", "tactus.trace", "-o", "graph.json")
        graph = json.loads((self.folder / "graph.json").read_text())
        self.assertEqual(graph["unit"], "us")
        costs = [task.get("cost") or task["costs"][0] for task in graph["tasks"]
                 if "solve" in task["name"]]
        for cost, run in zip(costs, runs, strict=True):
            self.assertAlmostEqual(cost, run["dur"], delta=0.01)
        self.assertGreater(costs[next(iter(self.planted))], 5 * min(costs))


class Opencl(Plantings, Case):
    program = host("planted_host")[0]
    source = "planted_host.c"

    def test_planted_frames_get_their_causes_and_lines(self):
        self.need_long_loops()
        sites = {"host": "solve", "device": "solve", "transfer": "transfer",
                 "allocation": "allocation", "build": "build"}
        for options in ([], ["--times"]):
            report = self.plant(*sites, options=options)
            self.assertEqual(report["iterations"]["count"], 60)
            self.assertCausesFound(report, sites)
            self.assertEqual(hazards_of(report), {("allocation", self.site("allocation")): 3,
                                                  ("build", self.site("build")): 3})

    def test_a_first_launch_is_a_hazard_that_can_be_suppressed(self):
        self.assertEqual([(kind, count) for (kind, _), count in
                          hazards_of(self.plant("load", each=1)).items()], [("module-load", 1)])
        self.tactus("report", "--fail-on", "hazards", status=1)
        (self.folder / "known").write_text("module-load:rare*\n")
        self.tactus("report", "--fail-on", "hazards", "--suppressions", "known")

    def test_marked_iterations(self):
        for via in ("preload", "layer"):
            if via == "layer":
                self.need_layers()
            iterations = self.plant(marking="marked", options=["--via", via])["iterations"]
            self.assertEqual((iterations["count"], iterations["range"]), (60, "frame"))
        self.assertEqual(self.tactus("report", "--range", "frame").json["iterations"]["count"], 60)
        self.assertRefused("the trace has: frame", "report", "--range", "step")
        self.execute(self.program, 1, 10, 0, 0, "marked")

    def test_nvtx_ranges(self):
        if "NVTX_INCLUDE_DIR-NOTFOUND" in (BUILD / "CMakeCache.txt").read_text():
            self.skipTest("this build has no NVTX headers")
        iterations = self.plant(marking="nvtx")["iterations"]
        self.assertEqual((iterations["count"], iterations["range"]), (60, "frame"))

    def test_the_deadline_and_the_samples(self):
        self.plant("host", frames=200)
        gate = self.tactus("report", "--deadline", "39ms", "--samples", "frames.csv", status=1)
        rows = [line.split(",") for line in (self.folder / "frames.csv").read_text().splitlines()
                if line[0].isdigit()]
        late = {int(row[0]) for row in rows if float(row[2]) > 39000}
        self.assertEqual((len(rows), len(late)), (200, gate.json["iterations"]["deadline_misses"]))
        self.assertLessEqual(set(self.planted), late)
        self.assertIn(self.tactus("wcet", "frames.csv", status=None).returncode, (0, 1))
        self.tactus("report", "--deadline", "100s")
        self.assertRefused("longer than 0", "report", "--deadline", "0")

    def test_an_old_trace_passes_no_gate_that_it_cannot_show(self):
        for gate in (["--deadline", "1s"], ["--fail-on", "build"]):
            self.assertIn("cannot be checked",
                          self.tactus("report", sample("v4.trace"), *gate, status=1).stderr)

    def test_a_long_run_stays_within_its_size_and_can_be_read_meanwhile(self):
        self.assertRefused("at least 1MiB", "trace", "--keep", "1KiB", "--", self.program)
        command = [TACTUS, "trace", "--keep", "1MiB", "--", self.program, 1, 20000, 100, 2,
                   "marked", "build"]
        with subprocess.Popen(list(map(str, command)), cwd=self.folder, env=self.environment,
                              stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as run:
            counts = []
            while run.poll() is None:
                time.sleep(0.1)
                live = self.tactus("report", status=None).json
                counts += [live["iterations"]["count"]] if live and live["iterations"] else []
            planted = {int(line.split()[0]) for line in run.stdout}
        self.assertEqual(counts, sorted(counts))
        self.assertLess(counts[0], 20000)
        self.assertLess((self.folder / "tactus.trace").stat().st_size, MIB)
        report = self.tactus("report", "--top", 100).json
        self.assertEqual((report["cut"], report["iterations"]["count"]), (True, 20000))
        self.assertLessEqual(planted, {slow["index"] for slow in report["iterations"]["slowest"]
                                       if slow["parts_s"]["build"] > 0})
        self.assertRefused("--keep has dropped events", "plan")


@needs_plain_build
class RealCard(Plantings, CudaCase):
    program = BUILD / "tests/planted_cuda_host"
    source = "planted_host.cu"

    def setUp(self):
        super().setUp()
        self.need_target("planted_cuda_host", "CUDA's toolkit")

    def test_planted_frames_get_their_causes_and_lines(self):
        sites = {"host": "solve", "device": "solve", "transfer": "transfer", "build": "build",
                 "allocation": "allocation", "load": "load", "stack": "stack"}
        for options, marking in (([], "plain"), (["--times"], "nvtx")):
            report = self.plant(*sites, options=options, marking=marking, frames=100)
            self.assertEqual((report["iterations"]["count"], report["iterations"]["range"]),
                             (100, "frame" if marking == "nvtx" else None))
            self.assertCausesFound(report, sites)

    def test_each_hazard_is_found_at_its_line(self):
        kinds = {"load": "module-load", "stack": "stack-growth"}
        planted = ["allocation", "build", "load", "stack", "pageable-copy", "device-wait",
                   "default-stream"]
        self.assertEqual(hazards_of(self.plant(*planted, frames=100)),
                         {(kinds.get(name, name), self.site(name)): 3 for name in planted})

    def test_the_smallest_kernels_load_is_found_unless_loading_is_eager(self):
        self.assertEqual(hazards_of(self.plant("tiny-load", each=8)),
                         {("module-load", self.site("tiny-load")): 8})
        self.environment["CUDA_MODULE_LOADING"] = "EAGER"
        self.assertEqual(hazards_of(self.plant("tiny-load", each=8)), {})
