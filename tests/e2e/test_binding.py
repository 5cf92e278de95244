"""Short lifetimes and zero-copy."""
import json

from harness import Case, host, needs_plain_build, sample
from test_optimize import QUICK


class ShortLifetimes(Case):
    def test_the_pool_shrinks_and_a_late_use_fails_loudly(self):
        command = host("binding_host", "chain")
        expected = self.tactus("trace", "--", *command).stdout
        whole = self.tactus("plan").json["pool_bytes"]
        plan = self.tactus("plan", "--short-lifetimes").json
        self.assertEqual(plan["pool_bytes"], whole / 3)
        stored = json.loads(sample("v2.plan").read_text())
        self.assertEqual(plan["final_histories"], stored["final_histories"])
        pooled = ["run", "--plan", "tactus.plan", "--strict"]
        for via in ("auto", "preload"):
            self.assertEqual(self.tactus(*pooled, "--via", via, "--", *command).stdout, expected)
        late = self.tactus(*pooled, "--", *command, environment={"TACTUS_TEST_STRAY": "1"},
                           status=3)
        self.assertIn("error -4", late.stderr)
        self.assertIn("Plan without --short-lifetimes", late.stderr)
        self.assertEqual(late.json["late_uses"], 1)

    def test_a_buffer_that_lasts_as_long_as_the_loop_keeps_its_memory(self):
        self.tactus("trace", "--", *host("binding_host", "mirrors"))
        self.assertEqual(self.tactus("plan", "--short-lifetimes").json["final_histories"], [])

    def test_a_history_after_which_a_sub_buffer_was_made_is_not_final(self):
        self.tactus("trace", "--", *host("binding_host", "late_sub_buffer"))
        self.assertEqual(self.tactus("plan", "--short-lifetimes").json["final_histories"], [])


class ZeroCopy(Case):
    def plan_for(self, scenario, *options):
        self.tactus("trace", "--", *host("binding_host", scenario))
        return self.tactus("plan", *options).json

    def need_shared_memory(self):
        if self.device()["type"] != "cpu":
            self.skipTest("only a CPU device is known to share the host's memory")

    def test_a_discrete_gpu_keeps_its_copies(self):
        if "NVIDIA" not in self.device()["name"]:
            self.skipTest("this is no discrete GPU that the tests know")
        self.assertEqual(self.plan_for("mirrors", "--zero-copy")["mirrored"], [])

    def test_inputs_outputs_and_both_share_their_arrays_until_the_program_strays(self):
        self.need_shared_memory()
        plan = self.plan_for("mirrors", "--zero-copy")
        self.assertEqual((len(plan["mirrored"]), plan["pool_bytes"]), (3, 0))
        command = host("binding_host", "mirrors")
        for way in ("", "other_array", "part", "array_reused", "user_event", "sub_buffer"):
            with self.subTest(way):
                stray = {"TACTUS_TEST_STRAY": way}
                run = self.tactus("run", "--plan", "tactus.plan", "--", *command, environment=stray)
                self.assertEqual(run.stdout, self.execute(*command, environment=stray).stdout)
                self.assertEqual(run.json["mirrors_broken"] > 0, way != "")
                self.assertEqual(run.json["copies_dropped"] == 19, way == "")
                if way == "other_array":
                    self.assertIn("copies because its transfers name more than one", run.stderr)

    def test_a_program_that_shares_every_buffer_passes_the_gate_on_misses(self):
        self.need_shared_memory()
        self.plan_for("mirrors", "--zero-copy")
        run = self.tactus("run", "--plan", "tactus.plan", "--fail-on", "miss", "--",
                          *host("binding_host", "mirrors"))
        self.assertEqual((run.json["hits"], run.json["copies_dropped"]), (0, 19))

    def test_it_is_off_unless_asked_for(self):
        self.need_shared_memory()
        self.plan_for("mirrors")
        for options, dropped in (([], 0), (["--zero-copy"], 19)):
            run = self.tactus("run", "--plan", "tactus.plan", *options, "--",
                              *host("binding_host", "mirrors"))
            self.assertEqual(run.json["copies_dropped"], dropped)

    @needs_plain_build
    def test_an_array_that_has_gone_back_to_the_system_is_left_alone(self):
        self.need_shared_memory()
        self.plan_for("fleeting_array", "--zero-copy")
        run = self.tactus("run", "--plan", "tactus.plan", "--",
                          *host("binding_host", "fleeting_array"))
        self.assertEqual((run.stdout, run.json["mirrors_broken"]), ("1 1 1 ", 1))

    def test_an_array_that_serves_two_buffers_is_not_shared(self):
        self.assertEqual(self.plan_for("one_array_for_two", "--zero-copy")["mirrored"], [])
        rule = "another buffer" if self.device()["type"] == "cpu" else "share the host's memory"
        self.assertRegex(self.tactus("plan", "--zero-copy").stdout, f"keeps the copies .*{rule}")
        run = self.tactus("run", "--plan", "tactus.plan", "--",
                          *host("binding_host", "one_array_for_two"))
        self.assertIn(rule, run.stderr)

    @needs_plain_build
    def test_optimize_catches_what_a_trace_cannot_show(self):
        self.need_shared_memory()
        result = self.tactus("optimize", "--zero-copy", *QUICK, "--",
                             *host("binding_host", "reuses_its_array"), status=1)
        self.assertIs(result.json["same_output"], False)
        silent = ["sh", "-c", '"$@" >/dev/null', "sh", *host("binding_host", "mirrors")]
        result = self.tactus("optimize", "--zero-copy", *QUICK, "--", *silent, status=1)
        self.assertIn("need an output that is checked", result.stderr)
        self.assertFalse((self.folder / "tactus.plan").exists())
        result = self.tactus("optimize", "--zero-copy", *QUICK, "--",
                             *host("binding_host", "mirrors"))
        self.assertEqual(result.json["pool"]["copies_dropped"], 19)
