"""The total, its parts and --lean: on a CPU, and on a fake card that keeps its own account."""
import json
import shlex

from harness import BUILD, MIB, Case, host, line_of, needs_plain_build, sample


def shell_words(*command):
    return shlex.join(map(str, host(*command)))


def bytes_by_part(report):
    return {part["kind"]: part["bytes"] for part in report["peak_parts"] if part["bytes"]}


def first_source(report, kind):
    return next(part for part in report["peak_parts"] if part["kind"] == kind)["sources"][0]


class WholeMemory(Case):
    def measure(self, command, *report_options):
        """Gives what the program printed, and its report."""
        printed = json.loads(self.tactus("trace", "--", *command).stdout)
        report = self.tactus("report", *report_options).json
        self.assertEqual(sum(bytes_by_part(report).values()), report["peak_total_bytes"])
        return printed, report

    def measure_two_until_killed(self, name):
        """The second starts once the first is steady. Gives their sum, and the report."""
        program = shell_words(name, "until_killed")
        start = f'{program} >ready & started="$started $!"; head -n 1 ready'
        traced = self.tactus("trace", "--", "sh", "-c",
                             f"mkfifo ready; {start}; {start}; sleep 1; kill -9 $started; wait")
        first, second = map(int, traced.stdout.split())
        return first + second, self.tactus("report").json


@needs_plain_build
class Cpu(WholeMemory):
    def test_the_total_is_the_resident_peak_however_short(self):
        parts = {}
        for scenario in ("filled", "never_used", "between_calls", "no_exit", "untouched"):
            peak, report = self.measure(host("memory_host", scenario))
            self.assertAlmostEqual(report["peak_total_bytes"], peak, delta=peak / 50, msg=scenario)
            self.assertEqual(report["peak_measured_bytes"], report["peak_total_bytes"])
            self.assertEqual((report["peak_device_bytes"], report["measurement"]["counter"],
                              report["measurement"]["shared_memory"]), (0, "resident", True))
            parts[scenario] = bytes_by_part(report)
        self.assertAlmostEqual(parts["filled"]["buffers"], 100 * MIB, delta=2 * MIB)
        self.assertNotIn("buffers", parts["never_used"])
        self.assertGreater(parts["between_calls"]["rest_of_process"],
                           parts["never_used"]["rest_of_process"] + 90 * MIB)
        self.assertIn("compiler", parts["untouched"])

    def test_a_context_made_by_type_has_the_same_parts(self):
        by_device, by_type = (bytes_by_part(self.measure(host("memory_host", scenario))[1])
                              for scenario in ("filled", "filled_by_type"))
        for kind in by_device | by_type:
            self.assertAlmostEqual(by_type.get(kind, 0), by_device.get(kind, 0), delta=4 * MIB,
                                   msg=kind)

    def test_processes_are_added_up_only_while_they_overlap(self):
        program = shell_words("memory_host", "no_exit")
        for joint, combine in {"&": sum, ";": max}.items():
            traced = self.tactus("trace", "--", "sh", "-c", f"{program} {joint} {program}; wait")
            peak = combine(int(line) for line in traced.stdout.split())
            self.assertAlmostEqual(self.tactus("report").json["peak_total_bytes"], peak,
                                   delta=peak / 20)

    def test_a_steady_process_counts_until_it_is_killed(self):
        peak, report = self.measure_two_until_killed("memory_host")
        self.assertAlmostEqual(report["peak_total_bytes"], peak, delta=peak / 50)
        self.assertEqual(report["peak_requested_bytes"], 200 * MIB)

    def test_the_report_leads_with_the_total_and_names_a_parts_line(self):
        _, report = self.measure(host("memory_host", "filled"))
        self.assertEqual(first_source(report, "buffers")["frames"][0]["line"],
                         line_of("memory_host.c", "buffer"))
        self.assertRegex(self.tactus("report").stdout.splitlines()[1], "peak total .* measured")

    def test_for_a_card_there_is_only_an_estimate(self):
        peak, report = self.measure(host("memory_host", "filled"), "--profile",
                                    sample("v2.profile"))
        self.assertEqual(report["peak_total_basis"], "estimated")
        self.assertAlmostEqual(report["peak_measured_bytes"], peak, delta=peak / 50)
        self.assertEqual(report["peak_device_bytes"], report["peak_total_bytes"])
        gated = self.tactus("report", "--profile", sample("v2.profile"), "--max-total", "9GiB",
                            status=1)
        self.assertRegex(gated.stdout, "an estimate.* was measured on the traced device")

    def test_for_another_cpu_the_measurement_carries_over(self):
        self.tactus("probe", "-d", "cl:0", "-o", "profile")
        profile = json.loads((self.folder / "profile").read_text())
        (self.folder / "profile").write_text(json.dumps({**profile, "device_name": "another"}))
        peak, report = self.measure(host("memory_host", "filled"), "--profile", "profile")
        self.assertEqual(report["peak_total_basis"], "predicted")
        self.assertAlmostEqual(report["peak_total_bytes"], peak, delta=peak / 50)

    def test_readings_before_the_first_allocation_keep_their_times(self):
        _, report = self.measure(host("memory_host", "untouched"), "--perfetto", "events.json")
        times = [moment["time_s"] for moment in report["measured_over_time"]]
        self.assertGreater(len({time for time in times if time < 0}), 1)
        events = json.loads((self.folder / "events.json").read_text())["traceEvents"]
        exported = [event["ts"] / 1e6 for event in events if event["name"] == "measured"]
        # A reading that is no change is not exported.
        self.assertGreater(len({shifted for shifted in exported if shifted < -times[0]}), 1)
        for shifted in exported:
            self.assertAlmostEqual(min(abs(time - times[0] - shifted) for time in times), 0)

    def test_a_note_says_when_buffers_were_not_resident(self):
        for scenario, count in {"barely_used": 1, "filled": 0}.items():
            self.measure(host("memory_host", scenario))
            self.assertEqual(self.tactus("report").stdout.count("was not resident"), count)

    def test_a_buffer_that_no_kernel_touches(self):
        self.need_clang()
        for scenario, lines in {"untouched": [line_of("memory_host.c", "spare")],
                                "read_back": [], "by_extension": []}.items():
            findings = self.measure(host("memory_host", scenario))[1]["findings"]
            self.assertEqual([found["frames"][0]["line"] for found in findings
                              if found["kind"] == "untouched"], lines)


class StoredTraces(Case):
    def test_an_old_one_keeps_its_estimate_and_says_so(self):
        for version in range(1, 5):
            result = self.tactus("report", sample(f"v{version}.trace"), "--profile",
                                 sample("v2.profile"))
            report = result.json
            self.assertEqual((report["peak_total_basis"], report["peak_measured_bytes"]),
                             ("estimated", None))
            self.assertEqual(sum(bytes_by_part(report).values()), report["peak_total_bytes"])
            self.assertRegex(result.stdout, "peak total .* an estimate")

    def test_one_of_version_5(self):
        self.assertEqual(bytes_by_part(self.tactus("report", sample("v5.trace")).json), {
            "kernel_stacks": 512 * MIB, "context": 100 * MIB, "buffers": 10 * MIB,
            "pinned": 6 * MIB, "modules": 4 * MIB})

    def test_the_gate_on_the_total(self):
        self.tactus("report", sample("v5.trace"), "--max-total", "632MiB")
        failed = self.tactus("report", sample("v5.trace"), "--max-total", "631MiB", status=1)
        self.assertEqual(failed.json["failed_gates"],
                         ["the total of 632 MiB is 1 MiB over --max-total"])


class FakeCard(WholeMemory):
    def setUp(self):
        super().setUp()
        folders = [str(BUILD / "tests/fake_card"), self.environment.get("LD_LIBRARY_PATH")]
        self.environment["LD_LIBRARY_PATH"] = ":".join(filter(None, folders))

    def profile(self, name="fake card", **rules):
        document = json.loads(sample("v2.profile").read_text())
        document.update(device_name=name, **rules)
        (self.folder / "profile").write_text(json.dumps(document))
        return "--profile", "profile"

    def lean(self, scenario, *options):
        run = self.tactus("run", "--lean", *options, "--", *host("fake_card_host", scenario))
        return json.loads(run.stdout), " ".join(run.json["reasons_to_keep_stacks"])

    def test_random_programs_have_the_cards_own_parts(self):
        for seed in range(20):
            if seed == 10:
                self.environment["FAKE_CARD_IN_CONTAINER"] = "1"
            card, report = self.measure(host("fake_card_host", "random", seed), *self.profile())
            self.assertEqual(bytes_by_part(report),
                             {part: size for part, size in card["parts"].items() if size}, seed)
            self.assertEqual(report["measurement"], {
                "counter": "process" if seed < 10 else "card", "disturbed": False,
                "shared_memory": False, "excess_bytes": 0})

    def test_slow_readings_are_the_tracers_time_and_not_the_programs(self):
        self.environment["FAKE_CARD_READING_US"] = "20000"
        self.tactus("trace", "--", *host("fake_card_host", "growing_loop"))
        iterations = self.tactus("report").json["iterations"]
        traced = [slow["parts_s"]["tracing"] for slow in iterations["slowest"]]
        self.assertEqual((iterations["count"], len(traced)), (10, 10))
        self.assertGreaterEqual(min(traced), 0.02)

    def test_a_steady_process_counts_until_it_is_killed(self):
        peak, report = self.measure_two_until_killed("fake_card_host")
        self.assertEqual((report["peak_total_bytes"], report["peak_requested_bytes"]),
                         (peak, 20 * MIB))

    def test_the_drivers_functions_are_not_looked_up_for_each_reading(self):
        traced = self.tactus("trace", "--", "env", "LD_DEBUG=bindings",
                             *host("fake_card_host", "random", 1))
        self.assertGreater(json.loads(traced.stdout)["readings"], 100)
        self.assertIn(traced.stderr.count("symbol `cuCtxGetLimit'"), range(1, 10))

    def test_only_the_retain_that_makes_the_context_is_measured(self):
        card, report = self.measure(host("fake_card_host", "retains"))
        self.assertEqual(bytes_by_part(report), card["parts"])
        self.assertLess(card["readings"], 10)

    def test_without_a_profile_the_rounding_is_unexplained(self):
        card, report = self.measure(host("fake_card_host", "random", 1))
        self.assertEqual(bytes_by_part(report)["unexplained"], card["parts"]["rounding"])

    def test_another_process_spoils_only_the_cards_counter_and_is_marked(self):
        card, report = self.measure(host("fake_card_host", "neighbour"))
        self.assertEqual((report["peak_total_bytes"], report["measurement"]["disturbed"]),
                         (sum(card["parts"].values()), False))
        self.environment["FAKE_CARD_IN_CONTAINER"] = "1"
        _, report = self.measure(host("fake_card_host", "neighbour"))
        self.assertTrue(report["measurement"]["disturbed"])
        self.assertIn("ANOTHER PROCESS MOVED", self.tactus("report").stdout)

    def test_the_end_of_another_process_hides_no_later_peak(self):
        card, report = self.measure(host("fake_card_host", "neighbour_ends"))
        self.assertEqual(report["peak_total_bytes"], sum(card["parts"].values()))

    def test_pinned_memory_is_apart_and_the_largest_stack_is_named(self):
        card, report = self.measure(host("fake_card_host", "every_part"), *self.profile())
        self.assertEqual((report["peak_device_bytes"], report["peak_host_bytes"]),
                         (sum(card["parts"].values()), 6 * MIB))
        launch = line_of("fake_card_host.cpp", "launch")
        forced = first_source(report, "kernel_stacks")
        self.assertEqual((forced["name"], forced["frames"][0]["line"]), ("large", launch))
        self.assertEqual([(found["bytes"], found["frames"][0]["line"])
                          for found in report["findings"] if found["kind"] == "local-memory"],
                         [(384 * MIB, launch)])
        self.tactus("report", "--fail-on", "local-memory", status=1)

    def test_a_card_with_other_rules_is_predicted(self):
        other = self.profile("small card", context_bytes=(40 + 16) * MIB, stack_threads=16384,
                             default_stack_bytes=1024)
        card, report = self.measure(host("fake_card_host", "every_part"), *other)
        self.assertEqual(bytes_by_part(report), {
            "kernel_stacks": 64 * MIB, "context": 40 * MIB, "buffers": 10 * MIB, "pinned": 6 * MIB,
            "modules": 4 * MIB})
        self.assertEqual((report["peak_total_basis"], report["peak_measured_bytes"]),
                         ("predicted", sum(card["parts"].values())))
        self.assertEqual([found["bytes"] for found in report["findings"]
                          if found["kind"] == "local-memory"], [48 * MIB])

    def test_a_profile_without_the_rules_of_stacks_keeps_its_context_whole(self):
        other = self.profile("small card", context_bytes=56 * MIB)
        parts = bytes_by_part(self.measure(host("fake_card_host", "every_part"), *other)[1])
        self.assertEqual((parts["context"], parts["kernel_stacks"]), (56 * MIB, 384 * MIB))
        text = self.tactus("report", *other).stdout
        self.assertIn("lacks the rules of kernels' stacks", text)
        self.assertEqual(text.count("would charge"), 1)

    def test_lean_is_as_predicted_and_with_a_plan_no_launch_grows_the_stacks(self):
        _, report = self.measure(host("fake_card_host", "small_stacks"))
        card, reasons = self.lean("small_stacks")
        self.assertEqual((card["limit"], card["growths"], reasons), (256, 2, ""))
        self.tactus("plan")
        card, _ = self.lean("small_stacks", "--plan", "tactus.plan")
        self.assertEqual((card["limit"], card["growths"]), (256, 0))
        self.assertEqual(sum(card["parts"].values()), report["peak_lean_bytes"])

    def test_lean_leaves_the_limit_that_a_bare_run_has_where_a_need_is_not_known(self):
        for scenario, reason in {"recursion": "calls deep", "unseen_module": "cannot read",
                                 "own_limit": "itself", "own_low_limit": "itself"}.items():
            bare, report = self.measure(host("fake_card_host", scenario))
            card, reasons = self.lean(scenario)
            self.assertEqual(card["limit"], bare["limit"], scenario)
            self.assertIn(reason, reasons)
            self.assertIsNone(report["peak_lean_bytes"])

    def test_optimize_shows_the_gain_of_lean(self):
        result = self.tactus("optimize", "--lean", "--runs", "1", *self.profile(), "--",
                             "sh", "-c", '"$0" small_stacks >/dev/null', *host("fake_card_host"))
        self.assertEqual(result.json["before"]["peak_total_bytes"] -
                         result.json["after"]["peak_total_bytes"], 96 * MIB)
        self.assertIn("total peak", result.json["gains"])
        self.assertIn("--lean --", result.stderr)
