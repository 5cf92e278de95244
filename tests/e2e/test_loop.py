import json
import os
import shutil

from harness import BUILD, DEVICE, SOURCE, Case, needs_plain_build

# Whether a step is late depends on the machine, so only tests of the deadline allow no miss.
RELAXED = ["--period", "0", "--steps", "300", "-d", DEVICE]


class Loop(Case):
    def example(self, name, edit=None):
        shutil.copytree(SOURCE / "examples" / name, self.folder / name, dirs_exist_ok=True)
        path = self.folder / name / "loop.json"
        if edit:
            spec = json.loads(path.read_text())
            edit(spec)
            path.write_text(json.dumps(spec))
        return path

    def techniques(self):
        """Those that must work here. Whether `graph` does depends on the driver's version."""
        return ["copy", "pinned", "zero-copy"] + ([] if self.is_on_llvmpipe() else ["resident"])

    def test_balances_the_pendulum_by_every_technique(self):
        for technique in self.techniques():
            with self.subTest(technique):
                result = self.tactus("loop", self.example("pendulum"), "--period", "0", "-d",
                                     DEVICE, "--technique", technique).json
                self.assertEqual((result["steps"], result["technique"]), (2000, technique))
                self.assertTrue(result["plant"]["matches_reference"])
                self.assertLess(max(map(abs, result["plant"]["final_state"])), 1e-3)
                latency = result["latency_us"]
                self.assertTrue(0 < latency["p50"] <= latency["p99"] <= latency["max"])

    def test_a_wrong_controller_fails_the_reference(self):
        spec = self.example("pendulum", lambda spec: spec["buffers"][1].update(initial=-30))
        self.assertIn("DIFFERS", self.tactus("loop", spec, *RELAXED, status=1).stdout)

    def test_misses_are_counted_and_fail_the_run(self):
        arguments = ["loop", self.example("echo"), *RELAXED, "--deadline", "1ns"]
        self.assertEqual(self.tactus(*arguments, status=1).json["deadline_misses"], 300)
        self.tactus(*arguments, "--allowed-misses", "300")

    def test_each_policy_says_what_it_did(self):
        spec = self.example("echo", lambda spec: spec["buffers"][1].update(initial=7, fallback=9))
        late = ["loop", spec, *RELAXED, "--technique", "copy", "--deadline", "1ns", "--on-miss"]
        for policy, steps, value in (("wait", 300, 3), ("hold", 300, 7), ("fallback", 300, 9),
                                     ("skip", 300, 7), ("stop", 1, 7)):
            result = self.tactus(*late, policy, status=1).json
            self.assertEqual((result["steps"], result["outputs"]["out"]["values"][0]),
                             (steps, value))
        self.assertRefused("needs a deadline", "loop", spec, *RELAXED, "--on-miss", "hold")

    def test_compare_has_every_technique_and_both_floors(self):
        result = self.tactus("loop", self.example("echo"), *RELAXED, "--compare").json
        rows = {row["technique"]: row for row in result["techniques"] if not row["obstacle"]}
        self.assertLessEqual(set(self.techniques()), set(rows))
        self.assertTrue(all(row["same_outputs"] and row["steps"] == 300 for row in rows.values()))
        self.assertEqual(result["latency_us"]["p99"],
                         min(row["latency_us"]["p99"] for row in rows.values()))
        if "resident" in self.techniques():
            self.assertGreater(result["bus_floor_us"]["p50"], 0)
        # The noise is that of a spin as long as the best technique's median.
        self.assertGreaterEqual(result["host_noise_us"]["p50"], 0.99 * result["latency_us"]["p50"])

    def test_two_runs_give_the_same_bytes(self):
        self.need_large_groups()
        arguments = ["loop", SOURCE / "examples/mpc/loop.json", "--period", "0", "--on-miss",
                     "wait", "--steps", "5", "-d", DEVICE]
        first, second = (self.tactus(*arguments).json["outputs"] for _ in range(2))
        self.assertEqual(first, second)
        self.assertNotEqual(first["control"]["values"], [0, 0])

    def test_what_the_system_refuses_is_said_and_the_loop_runs(self):
        result = self.tactus("loop", self.example("echo"), *RELAXED, "--technique", "copy",
                             "--core", os.cpu_count() + 100, "--scheduling", "deadline")
        self.assertEqual((len(result.json["refusals"]), result.json["steps"]), (2, 300))
        self.assertIn("pinning to core", result.stderr)

    def close_the_controllers(self, device):
        for name, steps, largest_error in (("motors", 3000, 0.01), ("kalman", 2000, 0.05),
                                           ("mpc", 80, 0.1)):
            with self.subTest(name):
                if name != "motors":
                    self.need_large_groups()
                lines = self.execute(BUILD / "examples" / name,
                                     SOURCE / "examples" / name / "loop.json", device,
                                     steps).stdout.splitlines()
                self.assertIn("matches the CPU", lines[-1])
                row = next(line for line in lines if line.startswith(self.techniques()[-1]))
                self.assertLess(float(row.split()[-1]), largest_error)

    def test_the_three_controllers_reach_their_goals_and_match_the_cpu(self):
        self.close_the_controllers(DEVICE)

    def test_the_same_on_cuda(self):
        self.need_cuda()
        self.close_the_controllers("cuda:0")

    def test_the_c_api(self):
        program = BUILD / "examples/echo_c"
        self.assertIn("a sum of 10100", self.execute(program, self.example("echo"), DEVICE).stdout)
        self.assertIn("there is no buffer 'in'",
                      self.execute(program, self.example("pendulum"), DEVICE, status=2).stderr)
        self.assertIn("cannot read", self.execute(program, "absent.json", status=2).stderr)

    def test_a_split_gives_the_bytes_of_one_device(self):
        self.need_sub_devices()
        if self.tactus("devices").json["devices"][0]["compute_units"] < 2:
            self.skipTest("the example splits over two cores")
        split = self.tactus("loop", self.example("blur"), "--steps", "5").json
        whole = self.tactus("loop", self.example("blur"), "--steps", "5", "-d", "cl:0").json
        self.assertEqual(split["technique"], "split")
        self.assertEqual(split["outputs"], whole["outputs"])

    @needs_plain_build
    def test_the_library_example_reaches_its_set_point(self):
        self.assertThermostatWorks(BUILD / "examples/thermostat")

    def test_a_kernel_that_does_not_compile_shows_the_compilers_message(self):
        spec = self.example("echo")
        (spec.parent / "echo.cl").write_text("__kernel void echo() {\n  undeclared = 1;\n}\n")
        message = self.tactus("loop", spec, *RELAXED, status=2).stderr
        self.assertRegex(message, r"does not compile:[\s\S]*source:2:.*undeclared")

    def write_loop(self, source, **kernel):
        (self.folder / "k.cl").write_text(source)
        (self.folder / "k.json").write_text(json.dumps({
            "source": "k.cl", "kernels": [{"name": "k", "global": 4, **kernel}],
            "buffers": [{"name": "out", "role": "output", "count": 1, "type": "ulong"}]}))
        return ["loop", "k.json", *RELAXED]

    def test_64_bit_integers_keep_every_digit(self):
        loop = self.write_loop("kernel void k(global ulong* out, ulong a) { *out = a - 2; }",
                               arguments=["out", 2**64 - 1])
        self.assertEqual(self.tactus(*loop).json["outputs"]["out"]["values"], [2**64 - 3])

    def test_a_kernels_demands_are_checked(self):
        fixed = "__attribute__((reqd_work_group_size(2, 1, 1))) kernel void k(global ulong* o) {}"
        self.assertRefused("requires the local size 2", *self.write_loop(fixed, arguments=["out"]))
        self.assertRefused("of local memory", *self.write_loop("kernel void k(local int* t) {}",
                                                               arguments=[{"local": "1GiB"}]))

    def test_a_file_is_included_from_beside_the_source(self):
        (self.folder / "gain.h").write_text("#define G 13\n")
        for name in ("plain", "with space"):
            with self.subTest(name):
                self.write_loop('#include "gain.h"\nkernel void k(global ulong* out) { *out = G; }',
                                arguments=["out"])
                (self.folder / name).mkdir()
                (self.folder / name / "gain.h").write_text("#define G 42\n")
                for file in ("k.cl", "k.json"):
                    (self.folder / file).rename(self.folder / name / file)
                result = self.tactus("loop", f"{name}/k.json", *RELAXED, "--technique", "copy")
                self.assertEqual(result.json["outputs"]["out"]["values"], [42])

    def test_a_plant_whose_state_is_not_a_number_fails_the_run(self):
        (self.folder / "k.cl").write_text(
            "kernel void law(global const float* x, global float* u) { *u = sqrt(-*x); }")
        (self.folder / "k.json").write_text(json.dumps({
            "source": "k.cl", "technique": "copy",
            "plant": {"measurement": "x", "control": "u", "A": [[1]], "B": [[0.1]],
                      "initial_state": [1]},
            "buffers": [{"name": "x", "role": "input", "count": 1},
                        {"name": "u", "role": "output", "count": 1}],
            "kernels": [{"name": "law", "global": 1, "arguments": ["x", "u"]}]}))
        self.assertIn("the plant's state is NaN or infinite after 1 step",
                      self.tactus("loop", "k.json", *RELAXED, status=1).stderr)

    def test_cores_of_a_device_without_sub_devices_are_refused(self):
        if not self.is_on_llvmpipe():
            self.skipTest("it takes a CPU device without sub-devices, such as Rusticl's")
        cause = "cannot partition it into sub-devices"
        self.assertRefused(cause, "loop", self.example("echo"), "-d", DEVICE + "@0")
        self.assertRefused(cause, "run", "--devices", DEVICE + "@0", "--", "true")

    def test_mistakes_in_a_spec_are_named(self):
        def kernel(**changes):
            return lambda spec: spec["kernels"][0].update(changes)

        mistakes = {
            "did you mean 'period'?": lambda spec: spec.update(perod="1ms"),
            "period: '5' is not a time": lambda spec: spec.update(period=5),
            "source: cannot read": lambda spec: spec.update(source="absent.cl"),
            "buffers[0].count: expected a whole": lambda spec: spec["buffers"][0].update(count=-1),
            "buffer 'x' holds int": lambda spec: (spec["buffers"][0].update(type="int"),
                                                  spec.pop("plant")),
            "plant.A: expected a list of 4 rows": lambda spec: spec["plant"]["A"].pop(),
            "no kernel 'feed'; it has: feedback": kernel(name="feed"),
            "takes 4 arguments but is given 1": kernel(arguments=["x"]),
            "there is no buffer 'y'": kernel(arguments=["y", "gain", "u", 4]),
            "parameter 'x' takes a buffer": kernel(arguments=[1, "gain", "u", 4]),
            "uint cannot hold -4": kernel(arguments=["x", "gain", "u", -4]),
            "does not divide": kernel(local=3),
            "'trial_timeout' must be above 0": lambda spec: spec.update(trial_timeout="0s"),
        }
        for cause, edit in mistakes.items():
            with self.subTest(cause):
                self.assertRefused(cause, "loop", self.example("pendulum", edit), *RELAXED)


class Silence(Case):
    """A kernel that never ends, and so takes a worker of a CPU device for good."""

    # TACTUS_ITEMS is defined only in the resident kernel's source.
    SOURCE = """kernel void k(global const int* stuck, global int* out) {
        #ifdef TACTUS_ITEMS
          volatile int spins = stuck[0] > 0;
        #else
          volatile int spins = stuck[0] > 1;
        #endif
          while (spins) {}
          *out = 5;
        }"""
    NEVER, WHEN_RESIDENT, ALWAYS = range(3)

    def setUp(self):
        super().setUp()
        self.need_long_loops()
        if self.device()["type"] != "cpu" or self.device()["compute_units"] < 2:
            self.skipTest("it takes a CPU of two cores; a GPU is never given a kernel without end")
        (self.folder / "k.cl").write_text(self.SOURCE)
        # The builds are kept, so the short time-out below need not cover them.
        self.tactus(*self.loop(self.NEVER, "60s"))

    def loop(self, stuck, timeout="5s"):
        (self.folder / "k.json").write_text(json.dumps({
            "source": "k.cl", "trial_timeout": timeout,
            "buffers": [{"name": "stuck", "role": "input", "count": 1, "type": "int",
                         "initial": stuck},
                        {"name": "out", "role": "output", "count": 1, "type": "int"}],
            "kernels": [{"name": "k", "global": 1, "arguments": ["stuck", "out"]}]}))
        return ["loop", "k.json", *RELAXED]

    def test_auto_drops_the_technique_and_the_process_ends(self):
        result = self.tactus(*self.loop(self.WHEN_RESIDENT)).json
        self.assertIn("not resident: the trial of 'resident' gave no answer",
                      result["technique_reason"])
        self.assertEqual(result["outputs"]["out"]["values"], [5])

    def test_a_comparison_goes_on_without_it(self):
        rows = self.tactus(*self.loop(self.WHEN_RESIDENT), "--compare").json["techniques"]
        obstacles = {row["technique"]: row["obstacle"] for row in rows}
        self.assertIn("gave no answer", obstacles["resident"])
        self.assertFalse(obstacles["copy"])

    def test_a_loop_that_no_technique_ends_is_an_error(self):
        self.assertRefused("the trial of 'copy' gave no answer", *self.loop(self.ALWAYS))

    def test_a_task_is_named(self):
        self.loop(self.ALWAYS)
        task = {**json.loads((self.folder / "k.json").read_text()), "name": "t", "period": "1s"}
        (self.folder / "k.json").write_text(json.dumps({"tasks": [task]}))
        self.assertRefused("task 't': the trial of 't' gave no answer", "loop", "k.json", "-d",
                           DEVICE)
