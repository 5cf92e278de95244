import json
import os
import subprocess
import unittest

from harness import BUILD, DEVICE, MIB, SANITIZED, TACTUS, Case, host, line_of, sample

# A CPU device can also run the ways in which GPUs are pooled.
GPU_BACKINGS = [{"TACTUS_TEST_BACKING": name} for name in ("kept", "sub-buffers")]
OTHER_VENDOR = {"OPENCL_LAYERS": str(BUILD / "tests/faults/libother_vendor.so")}


def legacy_filter(frames):
    return [BUILD / "examples/legacy_filter", frames, DEVICE.removeprefix("cl:")]


class Pooled(Case):
    maxDiff = None

    def setUp(self):
        super().setUp()
        self.backings = [{}, *GPU_BACKINGS] if self.device()["type"] == "cpu" else [{}]
        if self.is_on_llvmpipe():
            # Its sub-buffers fail only with images, so all else can be tried on them.
            self.environment["TACTUS_TEST_BACKING"] = "sub-buffers"
            self.backings = [{}]

    def need_images_of_pooled_buffers(self):
        if self.is_on_llvmpipe():
            self.skipTest("Rusticl's sub-buffers fail with images, which UnauditedDriver tests")

    def assertUnchanged(self, command, environments=None):
        """Runs it bare, then pooled in every way. Gives the bare output."""
        expected = self.execute(*command).stdout
        self.assertNotEqual(expected, "")
        self.tactus("trace", "--", *command)
        self.tactus("plan")
        self.tactus("plan", "--short-lifetimes", "-o", "short.plan")
        for environment in environments or self.backings:
            ways = [["--plan", "tactus.plan"], ["--via", "preload"]]
            for options in ways if environment else [*ways, ["--plan", "short.plan", "--poison"]]:
                with self.subTest(command=command, options=options, environment=environment):
                    result = self.tactus("run", *options, "--", *command, environment=environment)
                    self.assertEqual(result.stdout, expected)
                    self.assertGreater(result.json["hits"] + result.json["misses"], 0)
                    self.assertEqual(result.json["passed_through"], {})
        return expected


class Pool(Pooled):
    def test_memory_in_flight_is_reused_in_order(self):
        for scenario in ("same_queue", "other_queue", "out_of_order", "initial_contents",
                         "unused_owner_between", "queue_released_first", "user_event_gate",
                         "sub_buffer_outlives_parent", "static_destructor",
                         "contents_under_host_flags", "context_revived", "blocking_write_between"):
            if scenario == "out_of_order" and self.is_on_llvmpipe():
                continue
            self.assertEqual(self.assertUnchanged(host("order_host", scenario)), "16 112\n")

    def test_a_callback_is_served_only_where_that_takes_no_wait(self):
        self.environment["POCL_MAX_PTHREAD_COUNT"] = "1"
        command = host("order_host", "made_in_callback")
        expected = self.execute(*command).stdout
        for environment in self.backings:
            run = self.tactus("run", "--", *command, environment=environment)
            self.assertEqual(run.stdout, expected)
            must_wait = bool(environment) or len(self.backings) == 1
            self.assertEqual("in_callback" in run.json["passed_through"], must_wait)

    def test_a_strict_run_with_headroom_waits_for_a_late_callback(self):
        command = host("order_host", "released_after_callback")
        self.tactus("trace", "--", *command)
        self.tactus("plan", "--headroom", "10%")
        run = self.tactus("run", "--plan", "tactus.plan", "--strict", "--", *command,
                          environment={"TACTUS_TEST_CALLBACK_MS": "100"})
        self.assertEqual((run.json["hits"], run.json["refused"]), (12, 0), run.stderr)

    def test_a_plan_advises_headroom_only_for_a_program_with_callbacks(self):
        advice = "sets callbacks on its work"
        self.tactus("trace", "--", *host("order_host", "released_after_callback"))
        self.assertIn(advice, self.tactus("plan").stdout)
        self.assertNotIn(advice, self.tactus("plan", "--headroom", "10%").stdout)
        self.tactus("trace", "--", *host("order_host", "threads"))
        self.assertNotIn(advice, self.tactus("plan").stdout)

    def test_threads(self):
        self.assertUnchanged(host("order_host", "threads"))

    def test_random_programs(self):
        for seed in (1, 2, 3):
            self.assertUnchanged(host("random_host", seed, 600))

    def test_a_pooled_buffer_answers_like_a_real_one(self):
        for scenario in ("errors", "maps_and_callbacks"):
            self.assertUnchanged(host("query_host", scenario))
        # An environment leaves out --short-lifetimes, under which no flags read back as
        # CL_MEM_READ_WRITE. Rusticl alone tells the two apart.
        self.assertUnchanged(host("query_host", "queries"),
                             GPU_BACKINGS[1:] if self.is_on_llvmpipe() else None)
        # With plain sub-buffers, a buffer's destructors do not wait for its own sub-buffers' work.
        self.assertUnchanged(host("query_host", "destructors_in_order"),
                             GPU_BACKINGS[:1] if self.is_on_llvmpipe() else self.backings[:2])
        # Not with kept ones, which count as NVIDIA does.
        self.assertUnchanged(host("query_host", "references_of_a_parent"), self.backings[::2])

    def test_a_sub_buffer_cannot_reach_a_neighbour(self):
        # The specification says so too, though NVIDIA's driver lets it pass.
        for environment in self.backings:
            run = self.tactus("run", "--", *host("query_host", "region_beyond_the_end"),
                              environment=environment)
            self.assertEqual(run.stdout, "-30\n")

    def test_commands_that_crash_on_pocls_sub_buffers(self):
        self.need_images_of_pooled_buffers()
        self.assertUnchanged(host("query_host", "rectangles_and_images"), [{}])

    def test_an_image_over_a_buffer(self):
        self.need_images_of_pooled_buffers()
        self.assertEqual(self.assertUnchanged(host("query_host", "image_over_buffer"), [{}]),
                         "3 3\n")

    def test_two_contexts_have_a_pool_each(self):
        self.assertUnchanged(host("order_host", "two_contexts"))
        self.assertEqual([pool["context"] for pool in self.tactus("plan").json["pools"]], [0, 1])

    def test_thousands_of_tiny_buffers(self):
        self.assertUnchanged(host("order_host", "tiny_buffers"), [{}])
        run = self.tactus("run", "--plan", "tactus.plan", "--strict", "--",
                          *host("order_host", "tiny_buffers")).json
        self.assertEqual((run["hits"], run["blocks"]), (10000, 1))

    def test_a_forked_child_leaves_its_parents_pool_alone(self):
        if self.device()["type"] != "cpu":
            self.skipTest("a GPU's driver does not serve a forked child at all")
        run = self.tactus("run", "--", *host("order_host", "forks"))
        self.assertEqual((run.stdout, run.json["passed_through"]), ("16 112\n", {"forked": 1}))

    def test_a_pool_above_the_largest_buffer_comes_in_several_blocks(self):
        if self.device()["type"] != "cpu":
            self.skipTest("only PoCL's largest buffer can be made small")
        self.environment["POCL_MEMORY_LIMIT"] = "1"
        if self.device()["max_allocation_bytes"] == self.device()["memory_bytes"]:
            self.skipTest("this PoCL lets one buffer take all of the device's memory")
        command = host("order_host", "above_the_largest_buffer")
        self.tactus("trace", "--", *command)
        [pool] = self.tactus("plan", "--capacity", "301MiB").json["pools"]
        self.assertEqual((pool["block_bytes"], pool["pool_bytes"] // MIB), (256 * MIB, 300))
        run = self.tactus("run", "--plan", "tactus.plan", "--strict", "--limit", "301MiB", "--",
                          *command)
        self.assertEqual((run.stdout, run.json["blocks"]), ("16\n32\n48\n", 2))
        self.assertEqual(run.json["pool_bytes"], pool["pool_bytes"])

    def test_a_plan_for_a_smaller_alignment_costs_misses_and_nothing_else(self):
        command = host("order_host", "same_queue")
        self.tactus("trace", "--", *command)
        plan = self.tactus("plan").json
        for place, slot in enumerate(plan["pools"][0]["slots"]):
            slot["offset_bytes"] = 64 * place
        (self.folder / "tactus.plan").write_text(json.dumps(plan))
        run = self.tactus("run", "--plan", "tactus.plan", "--", *command)
        self.assertEqual((run.stdout, run.json["hits"], run.json["misses"]), ("16 112\n", 1, 2))

    def test_strict_and_limit_refuse_and_name_the_call_site(self):
        command = host("order_host", "asks_for_more")
        self.tactus("trace", "--", *command)
        plan = self.tactus("plan").json
        del plan["pools"][0]["slots"][1]
        (self.folder / "tactus.plan").write_text(json.dumps(plan))
        for options in (["--plan", "tactus.plan", "--strict"], ["--limit", "7MiB"]):
            run = self.tactus("run", *options, "--", *command)
            self.assertEqual((run.stdout, run.json["refused"]), ("16\n-4\n", 1))
            self.assertIn(f"order_host.cpp:{line_of('order_host.cpp', 'more')}", run.stderr)
        self.assertRefused("above --limit", "run", "--plan", "tactus.plan", "--limit", "1MiB", "--",
                           *command)
        self.assertRefused("--strict requires --plan", "run", "--strict", "--", *command)

    def test_a_limit_is_met_by_giving_back_empty_blocks(self):
        run = self.tactus("run", "--limit", "31MiB", "--", *host("order_host", "growing_sizes"))
        self.assertEqual(run.json["refused"], 0)
        self.assertIn(run.json["pool_bytes"], range(1, 31 * MIB + 1))

    def test_poison_shows_a_read_of_what_was_never_written(self):
        for environment in self.backings:
            run = self.tactus("run", "--poison", "--", *host("order_host", "reads_unwritten"),
                              environment=environment)
            self.assertEqual(int(run.stdout), 16 * 0xffffffff)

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
        self.assertIn(growing["pool_bytes"], range(1, 64 * MIB))
        contexts = self.tactus("run", "--", *host("order_host", "many_contexts")).json
        self.assertIn(contexts["pool_bytes"], range(1, 17 * MIB))

    def test_what_is_left_to_the_driver_is_counted(self):
        if self.is_on_llvmpipe():
            self.skipTest("llvmpipe has no shared virtual memory")
        command = host("trace_host", "every_kind")
        self.assertEqual(self.tactus("run", "--", *command).json["passed_through"], {})
        for options in (["--limit", "1GiB"], ["--plan", sample("v1.plan")]):
            run = self.tactus("run", *options, "--", *command)
            self.assertEqual(run.json["passed_through"], {"image": 1, "svm": 1})
            self.assertIn("left to the driver: shared virtual memory", run.stderr)

    def test_an_unknown_extension_waits_for_earlier_owners_and_ends_pooling(self):
        command = host("order_host", "unknown_extension")
        self.need_layers()
        # As a layer, Tactus would stand below the one that plays the driver.
        run = self.tactus("run", "--via", "preload", "--", *command, environment=OTHER_VENDOR)
        self.assertEqual(run.stdout, "16 112\n")
        self.assertEqual(run.json["passed_through"], {"unseen_commands": 1})
        self.assertRegex(run.stderr, "left to the driver because .*clEnqueueRecordingQCOM")

    @unittest.skipIf(SANITIZED, "a sanitizer replaces the allocator whose calls are counted")
    def test_dead_queues_do_not_accumulate(self):
        for options in ([], ["--devices", DEVICE]):
            run = self.tactus("run", *options, "--", *host("queue_host"),
                              environment={"TACTUS_TEST_DEVICE": "cl:0"} if options else {})
            taken_bytes, kept_bytes, kept_references = map(int, run.stdout.split())
            self.assertGreater(taken_bytes, 0)
            self.assertLess(kept_bytes, 8)
            self.assertEqual(kept_references, 0)

    def test_the_pools_block_is_no_leak_of_the_programs(self):
        for command in (host("order_host", "static_destructor"), host("cuda_free_host", "queries")):
            self.tactus("run", "--trace", "below", "--", *command)
            report = self.tactus("report", "below").json
            self.assertGreater(report["allocations"], 0)
            self.assertNotIn("leak", [finding["kind"] for finding in report["findings"]])

    def test_a_leak_from_the_pool_has_its_own_size(self):
        if self.device()["type"] != "cpu":
            self.skipTest("on NVIDIA's driver the pool keeps each sub-buffer as its own")
        self.tactus("run", "--trace", "below", "--", *host("trace_host", "every_kind"))
        self.assertEqual(self.tactus("report", "below").json["leaked_bytes"], 4096)

    def test_a_broken_standard_error_leaves_the_exit_status_alone(self):
        unread, broken_pipe = os.pipe()
        os.close(unread)
        self.addCleanup(os.close, broken_pipe)
        program = ["sh", "-c", '"$0" same_queue; exit 7', *host("order_host")]
        with open("/dev/full", "w") as full:
            streams = {"closed": {"preexec_fn": lambda: os.close(2)}, "full": {"stderr": full},
                       "broken": {"stderr": broken_pipe}}
            for command in ("run", "trace"):
                for name, stream in streams.items():
                    with self.subTest(command=command, stream=name):
                        ended = subprocess.run([TACTUS, command, "--", *program], cwd=self.folder,
                                               env=self.environment, stdout=subprocess.PIPE,
                                               timeout=600, **stream)
                        self.assertEqual((ended.returncode, ended.stdout), (7, b"16 112\n"))


class UnauditedDriver(Case):
    def assertLeftToTheDriver(self, cause, *wrapper, **environment):
        if self.device()["type"] != "cpu":
            self.skipTest("a GPU is known by its vendor, whatever its platform's name")
        self.need_layers()
        run = self.tactus("run", "--via", "preload", "--", *wrapper,
                          *host("order_host", "same_queue"),
                          environment={**OTHER_VENDOR, **environment})
        self.assertEqual((run.stdout, run.json["passed_through"]),
                         ("16 112\n", {"driver_refused": 3}))
        self.assertIn(cause, run.json["reasons_to_pass"][0])

    def test_a_device_that_the_test_cannot_find(self):
        self.assertLeftToTheDriver("its sub-buffers could not be tested",
                                   "env", "TACTUS_TEST_PLATFORM_NAME=Unheard of")

    def test_a_crash_in_the_test_does_not_reach_the_program(self):
        if not self.device()["driver_version"].startswith("3.1"):
            self.skipTest("it takes PoCL 3.1, which crashes on rectangles of sub-buffers")
        # A sanitizer would turn the crash into an exit.
        for name in ("ASAN_OPTIONS", "TSAN_OPTIONS"):
            self.environment[name] = self.environment.get(name, "") + ":handle_segv=0"
        self.assertLeftToTheDriver("crashed in transfers of rectangles",
                                   TACTUS_TEST_PLATFORM_NAME="Unheard of")

    def test_rusticl_22_is_found_to_copy_from_the_wrong_place(self):
        device = self.device()
        if device["platform"] != "rusticl" or not device["driver_version"].startswith("22."):
            self.skipTest("it takes Rusticl 22, which scripts/test-rusticl runs it on")
        for scenario in ("rectangles_and_images", "image_over_buffer"):
            command = host("query_host", scenario)
            run = self.tactus("run", "--", *command)
            self.assertEqual(run.stdout, self.execute(*command).stdout)
            self.assertIn("fail in a copy to an image", run.json["reasons_to_pass"][0])
