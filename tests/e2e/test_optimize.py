from harness import Case, host, needs_plain_build, sample
from test_pool import legacy_filter

# One timed run and a given profile keep these tests short.
QUICK = ["--runs", "1", "--profile", sample("v1.profile")]
SMALL = host("trace_host", "every_kind")


def then(script):
    """A program that uses OpenCL and then runs a shell script."""
    return ["sh", "-c", f'"$@" >/dev/null; {script}', "sh", *SMALL]


class Optimize(Case):
    @needs_plain_build
    def test_probes_plans_and_compares_in_one_step(self):
        result = self.tactus("optimize", "-o", "my.plan", "--runs", "1", "--", *legacy_filter(10))
        before, after = result.json["before"], result.json["after"]
        self.assertEqual(result.stdout, self.execute(*legacy_filter(10)).stdout)
        self.assertIs(result.json["same_output"], True)
        self.assertEqual((before["driver_allocations"], after["driver_allocations"]), (22, 1))
        self.assertAlmostEqual(after["peak_real_bytes"] / result.json["pool"]["pool_bytes"], 1,
                               delta=0.05)
        for row in ("time", "driver allocations", "real peak", "page faults"):
            self.assertRegex(result.stderr, rf"(?m)^ *{row} +\d")
        self.assertIn("the output is the same", result.stderr)
        self.assertNotIn("nothing to gain", result.stderr)
        self.assertEqual(self.tactus("run", "--plan", "my.plan", "--",
                                     *legacy_filter(4)).json["misses"], 0)

    def test_says_when_there_is_nothing_to_gain(self):
        result = self.tactus("optimize", *QUICK, "--", *SMALL)
        self.assertIn("nothing to gain", result.stderr)
        self.assertTrue(result.json["nothing_to_gain"])

    @needs_plain_build
    def test_a_difference_fails_and_saves_no_plan(self):
        if self.device()["type"] != "cpu":
            self.skipTest("only a CPU device is known to give zeros in a fresh buffer")
        result = self.tactus("optimize", *QUICK, "--", *host("order_host", "reads_unwritten"),
                             status=1)
        self.assertIs(result.json["same_output"], False)
        self.assertFalse((self.folder / "tactus.plan").exists())

    @needs_plain_build
    def test_what_it_prints_can_be_ignored_and_its_files_are_still_compared(self):
        timed = then("echo $$; echo same >out")
        result = self.tactus("optimize", *QUICK, "--compare", "out", "--", *timed)
        self.assertIsNone(result.json["same_output"])
        self.assertIn("--ignore-stdout", result.stderr)
        ignoring = ["optimize", *QUICK, "--ignore-stdout", "--compare", "out", "--"]
        self.assertIs(self.tactus(*ignoring, *timed).json["same_output"], True)
        self.tactus(*ignoring, *then('echo "${TACTUS_POOL_CHANNEL:+pooled}" >out'), status=1)

    @needs_plain_build
    def test_compares_named_files(self):
        command = then('echo "${TACTUS_POOL_CHANNEL:+pooled}" >out')
        self.assertIn("--compare", self.tactus("optimize", *QUICK, "--", *command).stderr)
        self.tactus("optimize", *QUICK, "--compare", "out", "--", *command, status=1)

    @needs_plain_build
    def test_a_file_from_an_earlier_run_is_not_taken_for_this_ones(self):
        command = then('[ -n "$TACTUS_POOL_CHANNEL" ] || echo bare >out')
        self.tactus("optimize", *QUICK, "--compare", "out", "--", *command, status=1)
        result = self.tactus("optimize", *QUICK, "--compare", "out", "--", *SMALL, status=2)
        self.assertIn("did not write out", result.stderr)

    @needs_plain_build
    def test_a_crash_under_the_pool_is_named_and_is_no_gain(self):
        command = then('[ -z "$TACTUS_POOL_CHANNEL" ] || kill -SEGV $$')
        result = self.tactus("optimize", *QUICK, "--", *command, status=1)
        self.assertIn("ended by signal 11", result.stderr)
        self.assertNotIn("ratio", result.stderr)

    @needs_plain_build
    def test_output_that_varies_by_itself_gives_no_verdict(self):
        result = self.tactus("optimize", *QUICK, "--", *then("echo $$"))
        self.assertIsNone(result.json["same_output"])

    @needs_plain_build
    def test_varying_output_does_not_hide_a_failure_under_the_pool(self):
        command = then('echo $$; test -z "$TACTUS_POOL_CHANNEL"')
        result = self.tactus("optimize", *QUICK, "--", *command, status=1)
        self.assertIs(result.json["same_output"], False)

    @needs_plain_build
    def test_every_run_gets_the_same_input(self):
        text = "line\n" * 50000
        (self.folder / "input").write_text(text)
        with open(self.folder / "input") as file:
            for source in ({"input": text}, {"stdin": file}):
                result = self.tactus("optimize", *QUICK, "--", *then("wc -l"), **source)
                self.assertEqual((result.stdout, result.json["same_output"]), ("50000\n", True))

    @needs_plain_build
    def test_a_failing_program_keeps_its_status(self):
        result = self.tactus("optimize", "--", *then("exit 5"), status=5)
        self.assertIn("no plan was made", result.stderr)
