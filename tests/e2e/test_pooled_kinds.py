"""Images, host-pointer buffers, SVM, and CUDA's managed and stream-ordered memory and arrays."""
import json

from harness import MIB, SOURCE, Case, CudaCase, host, needs_plain_build, sample
import test_pool


class Opencl(test_pool.Pooled):
    def need_svm(self):
        if self.is_on_llvmpipe():
            self.skipTest("llvmpipe has no shared virtual memory")

    def assertServedByThePlanAlone(self, command, memory):
        self.tactus("trace", "--", *command)
        pools = self.tactus("plan").json["pools"]
        self.assertIn(memory, [pool["memory"] for pool in pools])
        run = self.tactus("run", "--plan", "tactus.plan", "--strict", "--", *command).json
        self.assertEqual((run["hits"], run["refused"], run["passed_through"]),
                         (sum(pool["buffers"] for pool in pools), 0, {}))

    def test_random_programs_of_host_pointer_buffers(self):
        self.assertUnchanged(host("random_host", 1, 400, "host"))
        self.assertServedByThePlanAlone(host("random_host", 2, 400, "host"), "opencl-host")

    def test_random_programs_of_images(self):
        self.need_images_of_pooled_buffers()
        self.assertUnchanged(host("random_host", 1, 400, "images"), [{}])
        self.assertServedByThePlanAlone(host("random_host", 2, 400, "images"), "opencl-image")

    def test_random_programs_of_svm(self):
        self.need_svm()
        self.assertUnchanged(host("random_host", 1, 400, "svm"), [{}])
        self.assertServedByThePlanAlone(host("random_host", 2, 400, "svm"), "opencl-svm")

    def test_each_answers_like_a_real_one(self):
        self.assertUnchanged(host("query_host", "image_queries"), [{}])
        self.assertUnchanged(host("query_host", "host_pointer_queries"))

    def test_the_ways_to_free_svm(self):
        self.need_svm()
        self.assertUnchanged(host("query_host", "svm_frees"), [{}])

    def test_images_whose_sides_never_repeat_are_not_hoarded(self):
        command = host("order_host", "images_of_all_sides")
        self.assertLess(self.tactus("run", "--", *command).json["pool_bytes"], 32 * MIB)
        self.tactus("trace", "--", *command)
        [pool] = self.tactus("plan").json["pools"]
        self.assertLessEqual(pool["pool_bytes"], pool["unplanned_bytes"])

    def test_svm_does_not_pile_up_behind_a_command_that_lasts(self):
        self.need_svm()
        run = self.tactus("run", "--", *host("order_host", "svm_beside_a_held_queue"))
        self.assertLess(run.json["pool_bytes"], 32 * MIB)

    def test_an_image_whose_size_in_the_plan_is_wrong_costs_the_plan_and_nothing_else(self):
        command = host("query_host", "image_queries")
        expected = self.tactus("trace", "--", *command).stdout
        plan = self.tactus("plan").json
        plan["pools"][0]["objects"][0]["size_bytes"] = 1
        (self.folder / "tactus.plan").write_text(json.dumps(plan))
        run = self.tactus("run", "--plan", "tactus.plan", "--", *command)
        self.assertEqual((run.stdout, run.json["hits"]), (expected, 0))


class FakeDriver(Case):
    def test_random_streams_never_meet_in_memory(self):
        self.tactus("trace", "--", *host("fake_streams_host", "random"))
        self.tactus("plan", "--effort", "1")
        for seed in range(8):
            for options in ([], ["--plan", "tactus.plan"], ["--poison"]):
                run = self.tactus("run", *options, "--",
                                  *host("fake_streams_host", "random", seed))
                self.assertEqual(run.json["passed_through"], {})
                self.assertGreater(run.json["hits"], 1000)
                self.assertLess(run.json["pool_bytes"], 3 * int(run.stdout))
        strict = self.tactus("run", "--plan", "tactus.plan", "--strict", "--",
                             *host("fake_streams_host", "random"))
        self.assertEqual((strict.json["misses"], strict.json["blocks"]), (0, 1))

    def test_a_stream_waits_only_for_the_free_that_it_needs(self):
        command = host("fake_streams_host", "held_stream")
        self.tactus("trace", "--", *command)
        self.tactus("plan")
        run = self.tactus("run", "--plan", "tactus.plan", "--", *command)
        self.assertEqual(run.json["hits"], 3)

    def test_a_full_device_is_served_by_a_wait_or_from_what_is_idle(self):
        run = self.tactus("run", "--", *host("fake_streams_host", "most_of_the_device")).json
        self.assertEqual((run["blocks"], run["passed_through"]), (1, {"driver_refused": 1}))

    def test_arrays_and_managed_memory_are_made_up_front(self):
        command = host("cuda_host", "whole_objects")
        self.tactus("trace", "--", *command)
        pools = self.tactus("plan").json["pools"]
        self.assertEqual({pool["memory"]: [made["size_bytes"] for made in pool["objects"]]
                          for pool in pools},
                         {"cuda-managed": [5000], "cuda-array": [64 * 32 * 16, 65 * 32 * 16]})
        run = self.tactus("run", "--plan", "tactus.plan", "--strict", "--", *command).json
        self.assertEqual((run["hits"], run["blocks"], run["passed_through"]), (24, 3, {}))

    def test_an_older_trace_leaves_the_newer_kinds_to_the_driver(self):
        plan = self.tactus("plan", sample("v2.trace")).json
        self.assertIn("cuda-managed", plan["unpooled_kinds"])
        run = self.tactus("run", "--plan", "tactus.plan", "--strict", "--",
                          *host("cuda_host", "every_kind")).json
        self.assertEqual((run["refused"], run["passed_through"]["managed"]), (0, 1))


@needs_plain_build
class RealCard(CudaCase):
    maxDiff = None

    def test_programs_cannot_tell(self):
        self.nvcc("-std=c++20", "-arch=native", "-I", SOURCE, "-lcuda",
                  SOURCE / "tests/hosts/cuda_kinds_host.cu")
        for scenario, passed in {"random_managed": {}, "managed_settings": {}, "growing": {},
                                 "random_stream_ordered": {}, "random_arrays": {},
                                 "stream_ordered_queries": {},
                                 "capture_and_reset": {"stream_ordered": 1}}.items():
            with self.subTest(scenario):
                expected = self.tactus("trace", "--", "./program", scenario).stdout
                self.tactus("plan", "--effort", "1")
                for options in ([], ["--plan", "tactus.plan"]):
                    run = self.tactus("run", "--no-pageable-access", *options, "--", "./program",
                                      scenario)
                    self.assertEqual((run.stdout, run.json["passed_through"]), (expected, passed))
                    self.assertGreater(run.json["hits"], 0)
