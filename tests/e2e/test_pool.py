import json

from harness import BUILD, DEVICE, MIB, Case, host

# A CPU device can also run the ways in which GPUs are pooled.
GPU_BACKINGS = [{"TACTUS_TEST_BACKING": name} for name in ("svm", "sub-buffers")]


def legacy_filter(frames):
    return [BUILD / "examples/legacy_filter", frames, DEVICE.removeprefix("cl:")]


class Pool(Case):
    def setUp(self):
        super().setUp()
        self.backings = [{}, *GPU_BACKINGS] if self.device()["type"] == "cpu" else [{}]

    def assertUnchanged(self, command, environments=None):
        """Runs it bare, then pooled in every way. Gives the bare output."""
        expected = self.execute(*command).stdout
        self.tactus("trace", "--", *command)
        self.tactus("plan")
        for environment in environments or self.backings:
            for options in (["--plan", "tactus.plan"], ["--via", "preload"]):
                with self.subTest(command=command, options=options, environment=environment):
                    result = self.tactus("run", *options, "--", *command, environment=environment)
                    self.assertEqual(result.stdout, expected)
                    self.assertGreater(result.json["hits"] + result.json["misses"], 0)
                    self.assertLessEqual(set(result.json["passed_through"]), {"image"})
        return expected

    def test_memory_in_flight_is_reused_in_order(self):
        for scenario in ("same_queue", "other_queue", "out_of_order", "initial_contents",
                         "unused_owner_between", "queue_released_first", "user_event_gate",
                         "sub_buffer_outlives_parent", "static_destructor",
                         "contents_under_host_flags", "context_revived", "blocking_write_between"):
            self.assertEqual(self.assertUnchanged(host("order_host", scenario)), "16 112\n")

    def test_the_pool_can_grow_inside_a_callback(self):
        self.environment["POCL_MAX_PTHREAD_COUNT"] = "1"
        self.assertUnchanged(host("order_host", "made_in_callback"), [{}])

    def test_threads(self):
        self.assertUnchanged(host("order_host", "threads"))

    def test_random_programs(self):
        for seed in (1, 2, 3):
            self.assertUnchanged(host("random_host", seed, 600))

    def test_a_pooled_buffer_answers_like_a_real_one(self):
        for scenario in ("queries", "errors", "maps_and_callbacks"):
            self.assertUnchanged(host("query_host", scenario))

    def test_commands_that_crash_on_pocls_sub_buffers(self):
        self.assertUnchanged(host("query_host", "rectangles_and_images"), [{}])

    def test_an_image_over_a_buffer_works_with_a_plan(self):
        command = host("query_host", "image_over_buffer")
        self.assertEqual(self.tactus("trace", "--", *command).stdout, "3 3\n")
        self.tactus("plan")
        self.assertEqual(self.tactus("run", "--plan", "tactus.plan", "--", *command).stdout,
                         "3 3\n")

    def test_an_image_over_shared_virtual_memory_is_refused_until_a_plan_names_it(self):
        command, svm = host("query_host", "image_over_buffer"), GPU_BACKINGS[0]
        refused = self.tactus("run", "--", *command, environment=svm, status=3)
        self.assertIn("no image can be made over a pooled buffer", refused.stderr)
        self.tactus("trace", "--", *command)
        plan = self.tactus("plan").json
        plan["pools"][0]["unpooled_sizes"] = [4096]
        (self.folder / "tactus.plan").write_text(json.dumps(plan))
        run = self.tactus("run", "--plan", "tactus.plan", "--", *command, environment=svm)
        self.assertEqual((run.stdout, run.json["passed_through"]), ("3 3\n", {"image": 3}))

    def test_a_short_trace_plans_a_longer_run_with_one_driver_allocation(self):
        self.tactus("trace", "--", *legacy_filter(2))
        plan = self.tactus("plan").json
        self.assertEqual(plan["pool_bytes"], plan["lower_bound_bytes"])
        run = self.tactus("run", "--plan", "tactus.plan", "--trace", "driver.trace", "--",
                          *legacy_filter(10)).json
        self.assertEqual((run["hits"], run["misses"], run["launches"]), (22, 0, 30))
        self.assertEqual(run["pool_bytes"], plan["pool_bytes"])
        self.assertEqual(self.tactus("report", "driver.trace").json["driver_allocations"], 1)

    def test_without_a_plan_the_pool_learns(self):
        run = self.tactus("run", "--", *legacy_filter(10)).json
        self.assertEqual((run["hits"], run["misses"]), (18, 4))

    def test_unforeseen_requests_are_served_and_counted(self):
        self.tactus("trace", "--", *host("trace_host", "every_kind"))
        self.tactus("plan")
        result = self.tactus("run", "--plan", "tactus.plan", "--", *legacy_filter(3))
        self.assertEqual(result.stdout, self.execute(*legacy_filter(3)).stdout)
        self.assertEqual((result.json["hits"], result.json["misses"]), (0, 8))

    def test_a_wrong_plan_costs_misses_and_nothing_else(self):
        expected = self.tactus("trace", "--", *legacy_filter(3)).stdout
        plan = self.tactus("plan").json
        [pool] = plan["pools"]
        for slot in pool["slots"]:
            slot["offset_bytes"] = 0
        for pool["pool_bytes"] in (pool["pool_bytes"], 1 << 41):
            (self.folder / "wrong.plan").write_text(json.dumps(plan))
            result = self.tactus("run", "--plan", "wrong.plan", "--", *legacy_filter(3))
            self.assertEqual(result.stdout, expected)
            self.assertGreaterEqual(result.json["misses"], 7)
        self.assertIn("cannot give the planned pool", result.stderr)

    def test_the_pool_gives_back_what_it_no_longer_needs(self):
        growing = self.tactus("run", "--", *host("order_host", "growing_sizes")).json
        self.assertLess(growing["pool_bytes"], 64 * MIB)
        contexts = self.tactus("run", "--", *host("order_host", "many_contexts")).json
        self.assertLess(contexts["pool_bytes"], 17 * MIB)

    def test_what_is_left_to_the_driver_is_counted(self):
        run = self.tactus("run", "--", *host("trace_host", "every_kind"))
        self.assertEqual(run.json["passed_through"], {"image": 1, "svm": 1})
        self.assertIn("left to the driver: shared virtual memory", run.stderr)
