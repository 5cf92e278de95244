"""Plans for programs whose sizes vary, the gate on misses, and programs that insist on a GPU."""
from harness import DEVICE, Case, host, line_of, needs_plain_build, sample
import test_pool

QUICK = ["--runs", "1", "--profile", sample("v1.profile")]
#: Of point_cloud's three buffers at 150,000 points.
LIVE_BYTES = 32 * 150_000


def point_cloud(*arguments):
    return host("point_cloud", *arguments)


class RandomPrograms(test_pool.Pooled):
    def test_a_plan_from_another_seed_changes_no_result(self):
        self.assertUnchanged(host("random_host", 1, 400, "varying"))
        for seed, headroom in enumerate(("0%", "10%", "10%"), start=2):
            self.tactus("plan", "--headroom", headroom, "--effort", "1")
            self.tactus("run", "--plan", "tactus.plan", "--",
                        *host("random_host", seed, 400, "varying"))

    def test_headroom_serves_threads_that_the_trace_never_showed_at_once(self):
        self.tactus("trace", "--", *host("order_host", "pipelines_in_turn"))
        for headroom, status in (("0%", 1), ("10%", 0)):
            self.tactus("plan", "--headroom", headroom)
            self.tactus("run", "--plan", "tactus.plan", "--fail-on", "miss", "--",
                        *host("order_host", "pipelines_at_once"), status=status)


class PointCloud(Case):
    def setUp(self):
        super().setUp()
        if DEVICE != "cl:0":
            self.skipTest("this workload always takes the first device")
        self.tactus("trace", "--", *point_cloud(1, 100))

    def test_a_plan_with_headroom_holds_for_another_seed(self):
        planned = self.tactus("plan", "--headroom", "10%")
        [pool] = planned.json["pools"]
        self.assertEqual([slot["role"] for slot in pool["slots"]], [1, 2, 3])
        self.assertEqual(pool["self_test"], {"requests": 75, "hits": 75})
        self.assertIn("a hit rate of 100%", planned.stdout)
        command = point_cloud(2, 1000)
        run = self.tactus("run", "--plan", "tactus.plan", "--fail-on", "miss", "--", *command)
        self.assertEqual((run.stdout, run.json["hits"], run.json["blocks"]),
                         (self.execute(*command).stdout, 3000, 1))
        self.assertLess(run.json["pool_bytes"], 1.2 * LIVE_BYTES)

    def test_without_a_plan_the_pool_stays_near_the_peak_and_a_plan_takes_no_more(self):
        self.assertIn("try --headroom", self.tactus("plan").stdout)
        for scale in (1, 3):
            learned, planned = (self.tactus("run", *options, "--", *point_cloud(2, 300, scale)).json
                                for options in ([], ["--plan", "tactus.plan"]))
            self.assertLess(learned["pool_bytes"], 1.25 * scale * LIVE_BYTES)
            self.assertLess(planned["pool_bytes"], 1.25 * scale * LIVE_BYTES)

    def test_a_limit_of_the_plans_own_size_is_enough(self):
        limit = self.tactus("plan").json["pool_bytes"]
        self.tactus("run", "--plan", "tactus.plan", "--limit", limit, "--fail-on", "miss", "--",
                    *point_cloud(1, 100))

    def test_the_gate_serves_misses_and_names_them(self):
        self.tactus("plan", "--headroom", "10%")
        gate = ["run", "--plan", "tactus.plan", "--fail-on", "miss", "--"]
        command = point_cloud(2, 20, 2)
        run = self.tactus(*gate, *command, status=1)
        self.assertEqual((run.stdout, run.json["refused"]), (self.execute(*command).stdout, 0))
        self.assertEqual(sum(site["requests"] for site in run.json["missed"]), run.json["misses"])
        self.assertIn(f"point_cloud.c:{line_of('../workloads/point_cloud.c', 'kept')}", run.stderr)
        self.tactus(*gate, "sh", "-c", "exit 7", status=7)
        self.assertIn("served nothing", self.tactus(*gate, "true", status=1).stderr)
        self.assertRefused("requires --plan", "run", "--fail-on", "miss", "--", "true")

    def test_headroom_is_a_percentage(self):
        for text in ("10", "0.1", "-5%", "ten%", "nan%", "5000%", "10%%"):
            self.assertRefused("takes a percentage", "plan", f"--headroom={text}")
        self.assertEqual(self.tactus("plan", "--headroom", "2.5%").json["headroom"], 0.025)


@needs_plain_build
class AsGpu(Case):
    def setUp(self):
        super().setUp()
        if self.tactus("devices").json["devices"][0]["type"] != "cpu":
            self.skipTest("the first device is a GPU already")
        self.environment["POINT_CLOUD_NEEDS_GPU"] = "1"

    def test_a_run_that_made_no_allocation_gets_no_plan(self):
        self.assertRefused("made no allocation", "optimize", *QUICK, "--", *point_cloud(1, 5))
        self.tactus("trace", "--", *point_cloud(1, 5))
        self.assertIn("made no allocation", self.tactus("report").stdout)
        self.assertRefused("--as-gpu", "plan")
        self.assertFalse((self.folder / "tactus.plan").exists())

    def test_every_command_can_present_the_device_as_a_gpu(self):
        optimized = self.tactus("optimize", "--as-gpu", *QUICK, "--", *point_cloud(1, 10))
        self.assertIs(optimized.json["same_output"], True)
        self.assertIn("--as-gpu --", optimized.stderr)
        report = self.report_of(point_cloud(1, 10), "--as-gpu")
        self.assertEqual((report["allocations"], report["measurement"]["counter"]),
                         (30, "resident"))
        for options in ([], ["--devices", "cl:0"], ["--via", "preload"]):
            run = self.tactus("run", "--as-gpu", *options, "--plan", "tactus.plan", "--strict",
                              "--", *point_cloud(1, 10))
            self.assertEqual((run.stdout, run.json["hits"]), (optimized.stdout, 30))
