import json
import random
import re

from harness import DEVICE, SOURCE, Case, sample

PORT_PIRIE = SOURCE.parent / "shared/data/port-pirie.csv"
TIMES = SOURCE.parent / "shared/data/times"


def times(count=3000):
    numbers = random.Random(5)
    return [round(100 + numbers.expovariate(0.2), 3) for _ in range(count)]


class Wcet(Case):
    def wcet(self, text, *options, **settings):
        (self.folder / "in.csv").write_bytes(text.encode())
        return self.tactus("wcet", "in.csv", *options, **settings)

    def test_port_pirie_gives_the_published_fits(self):
        if not PORT_PIRIE.exists():
            self.skipTest("the shared reference data is not here")
        gev = self.tactus("wcet", PORT_PIRIE, "--method", "gev", "--probability", "0.01").json
        self.assertEqual([round(gev["fit"][key], 4) for key in ("location", "scale", "shape")],
                         [3.8747, 0.1980, -0.0501])
        self.assertAlmostEqual(gev["bounds"][0]["value"], 4.688, 3)
        fit = self.tactus("wcet", PORT_PIRIE, "--method", "gumbel", "--block", "1").json["fit"]
        self.assertEqual((round(fit["location"], 4), round(fit["scale"], 4)), (3.8694, 0.1949))

    def test_files_as_other_programs_write_them(self):
        def table(head, row, end="\n"):
            return head + end.join(row.format(index, time) for index, time in enumerate(times()))

        expected = self.wcet(table("", "{1}")).json
        self.assertIsNone(expected["unit"])
        cases = [
            (table("\ufeffrun,\"Time (ms)\"\r\n", "{},{}", "\r\n"),
             ["--column", "time (ms)"], "ms"),
            (table("# a note\nrun;t_ns\n", "{};{}").replace(".", ","), ["--column", "t"], "ns"),
            (table("", "  {}   {}"), ["--column", "2", "--unit", "cycles"], "cycles"),
            (table("step time\n", "{1} \u00b5s"), [], "us"),
            (table("sep=;\nt\n", "{1}").replace(".", ","), [], None),
            (table("t\n", "{1}").replace(".", ","), [], None),
            (table("a\tb\n", "{}\t{}").replace(".", ","), ["--column", "b"], None),
            (table("a\tb\n", "{1}\t"), ["--column", "a"], None)]
        for text, options, unit in cases:
            result = self.wcet(text, *options).json
            self.assertEqual((result["bounds"], result["unit"]), (expected["bounds"], unit))
        self.assertEqual(self.wcet("900us\n1.5 ms\n", status=1).json["max"], 1500)

    def test_cyclictests_verbose_output(self):
        text = "# /dev/cpu_dma_latency set to 0us\nThread 0 Interval: 1500\n" + "".join(
            f"{thread:8}:{cycle:8}:{int(time) + thread:8}\n"
            for cycle, time in enumerate(times()) for thread in (0, 1))
        self.assertIn("has the threads 0, 1", self.wcet(text, status=2).stderr)
        result = self.wcet(text, "--thread", "1").json
        self.assertEqual((result["samples"], result["min"], result["unit"]), (3000, 101, "us"))
        histogram = ("# Histogram\n000100 003000\t000000\n000101 000000\t003000\n"
                     "# Min Latencies: 00100 00101\n# Histogram Overflows: 00000 00000\n")
        self.assertEqual(self.wcet(text + histogram, "--thread", "1").json, result)

    def test_a_noisy_host_does_not_hide_a_steady_kernel(self):
        numbers = random.Random(6)
        text = "# tactus-samples 2\nstep,release_delay_us,latency_us,response_us,outputs,"
        text += "device_us,host_us\n"
        for step, device in enumerate(times()):
            host = round(numbers.paretovariate(0.5), 3)
            total = f"{device + host:.3f}"
            text += f"{step},0,{total},{total},fresh,{device},{host}\n"
        whole = self.wcet(text + "# lost_samples 0\n", status=1).json
        device, host = whole["parts"]["device_us"], whole["parts"]["host_us"]
        self.assertEqual((device["valid"], host["valid"], host["bounds"]), (True, False, []))
        self.assertTrue(host["empirical"]["bounds"])
        self.assertIn("--column device_us", whole["problems"][0]["advice"])
        alone = self.tactus("wcet", "in.csv", "--column", "device_us").json
        self.assertEqual(alone["bounds"], device["bounds"])

    def test_each_bound_is_checked_against_the_last_third(self):
        series = times(9000)
        result = self.wcet("\n".join(map(str, series)), "--html", "page.html").json
        checks = result["later_checks"]
        self.assertEqual([check["probability"] for check in checks], [1e-3, 1e-6, 1e-9])
        for check in checks:
            self.assertEqual(check["found"], sum(time > check["bound"] for time in series[6000:]))
            self.assertAlmostEqual(check["allowed"], 3000 * check["probability"])
        page = (self.folder / "page.html").read_text()
        for words in ("A bound is a time that one sample", "fails at", "later samples above it"):
            self.assertIn(words, page)

    def test_a_first_half_bounds_the_second_in_public_series(self):
        if not TIMES.exists():
            self.skipTest("the shared reference data is not here")
        for name in ("googlenet", "lenet5", "resnet18", "echo-h200"):
            rows = [line.split(",") for line in (TIMES / f"{name}.csv").read_text().splitlines()
                    if line[0].isdigit()]
            series = [float(row[3 if len(row) > 1 else 0]) for row in rows]
            first, second = series[:len(series) // 2], series[len(series) // 2:]
            bounds = self.wcet("\n".join(map(str, first)), status=None).json["empirical"]["bounds"]
            bound, = [each["value"] for each in bounds if each["probability"] == 1e-3]
            self.assertLessEqual(sum(time > bound for time in second), len(second) / 1000, name)
            self.assertLessEqual(bound, 1.5 * max(first), name)

    def test_misses_in_a_warm_up_count_and_fail_the_gate(self):
        text = "t_us\n" + "\n".join(map(str, [3000] * 40 + times(5000)))
        result = self.wcet(text, "--deadline", "1ms", "--window", "50", status=1).json
        misses = result["empirical"]["misses"]
        self.assertEqual((result["valid"], misses["count"], misses["in_warm_up"]), (True, 40, 40))
        self.assertEqual(misses["windows"], [{"steps": 50, "most_misses": 40}])
        self.wcet(text, "--deadline", "1ms", "--skip", result["warm_up"])

    def test_a_long_warm_up_gets_advice_that_works(self):
        series = [time + (40 if index < 1500 else 0) for index, time in enumerate(times(10000))]
        refused = self.wcet("\n".join(map(str, series)), status=1).json
        self.assertTrue(refused["empirical"]["bounds"])
        skip = re.search(r"--skip (\d+)", refused["problems"][0]["advice"])[1]
        self.tactus("wcet", "in.csv", "--skip", skip)

    def test_too_few_samples_meet_no_deadline_without_a_model(self):
        options = "--method", "empirical", "--deadline", "1s"
        text = "t_us\n" + "\n".join(map(str, times(500)))
        self.assertIsNone(self.wcet(text, *options, status=1).json["meets_deadline"])
        self.assertTrue(self.wcet(text, *options, "-p", "0.1").json["meets_deadline"])

    def test_cyclictests_histograms_count_their_overflows(self):
        text = ("# Histogram\n000001 000000\t009000\n000002 009990\t001000\n"
                "# Total: 000009990 000010000\n# Min Latencies: 00002 00001\n"
                "# Max Latencies: 00070 00002\n# Histogram Overflows: 00010 00000\n")
        document = json.dumps({"thread": {"0": {"histogram": {"2": 9990}, "cycles": 10000,
                                                "max": 70}}})
        for file in (text, document):
            result = self.wcet(file, "--thread", "0", "--method", "empirical", "--deadline", "99us",
                               "--html", "page.html").json
            bounds = {each["probability"]: each["value"] for each in result["bounds"]}
            self.assertEqual((result["samples"], bounds[0.01], bounds[0.001]), (10000, 2, 70))
            self.assertIsNone(result["empirical"]["misses"]["longest_run"])
            self.assertIn("has no order", result["notes"][0])
        for end in ("# Histogram O", "# Total"):
            self.assertIn("cut off", self.wcet(text.split(end)[0], status=2).stderr)

    def test_bad_input_is_named(self):
        cases = [("", [], "has no samples"), ("t\n1\nx\n", [], 'line 3: "x" is not a number'),
                 ("a,b\n1,2\n", [], "has the columns a, b"), ("1\nnan\n", [], "line 2"),
                 ("a,b\n1,2\n3\n", ["--column", "a"], "line 3: it has 1 fields"),
                 ("t_us\n-1\n", [], "negative"), ("t_us\n1\n", ["--unit", "ms"], "--unit says"),
                 ("1us\n2\n", [], "does not go with"), ("1\n", ["-p", "1"], "not a probability"),
                 ("1\n", ["--deadline", "1ms"], "see --unit"),
                 ("1\n", ["--html", "in.csv"], "would replace"),
                 ("a;b\n1;950\n2;3.100\n", ["--column", "b"], "3.100 may separate thousands"),
                 ("t\n1,133\n1,200\n", [], "1,133 may separate thousands"),
                 ("t\n12,5\n1.200\n", [], "both a point"),
                 ("# tactus-samples 3\n", [], "version")]
        for text, options, cause in cases:
            self.assertIn(cause, self.wcet(text, *options, status=2).stderr)

    def test_drift_gives_no_bound_and_says_what_to_try(self):
        result = self.wcet("\n".join(str(time + index / 500) for index, time in enumerate(times())),
                           "--html", "page.html", status=1)
        self.assertEqual((result.json["valid"], result.json["bounds"]), (False, []))
        self.assertIn("--method empirical", result.json["problems"][0]["advice"])
        self.assertEqual(self.tactus("wcet", "in.csv", "--method", "empirical").json["empirical"],
                         result.json["empirical"])
        self.assertIn("NO BOUND", (self.folder / "page.html").read_text())

    def test_censored_samples_meet_no_deadline(self):
        result = self.wcet("t_us\n" + "\n".join(str(min(time, 112.5)) for time in times()),
                           "--deadline", "1ms", status=1)
        self.assertEqual((result.json["valid"], result.json["bounds"]), (False, []))
        self.assertIn("the samples are censored", result.stdout)

    def test_the_deadline_is_a_gate_and_the_page_has_it_with_the_noise(self):
        text = "<b>_us\n" + "\n".join(map(str, times()))
        (self.folder / "noise.csv").write_text("100000ns\n120000ns\n")
        late = self.wcet(text, "--deadline", "0.15ms", status=1).json
        self.assertIs(late["meets_deadline"], False)
        self.wcet(text, "--deadline", "1ms", "--noise", "noise.csv", "--html", "page.html")
        page = (self.folder / "page.html").read_text()
        self.assertEqual(set(re.findall('<polyline class="(\\w+)"', page)),
                         {"samples", "middle", "bound", "noise", "deadline"})
        self.assertEqual(page.count("<svg"), 3)
        # The last name of the legend needs 60 of the chart's 900 units.
        self.assertLess(float(re.search(r'<text x="([\d.]+)"[^>]*>deadline<', page)[1]), 840)
        self.assertNotIn("<b>", page)

    def test_a_loops_samples_and_the_stored_one(self):
        loop = ["loop", SOURCE / "examples/echo/loop.json", "-d", DEVICE, "--technique", "copy",
                "--steps", "500", "--samples", "samples.csv", "--allowed-misses", "500"]
        longest = self.tactus(*loop, "--deadline", "1s").json["response_us"]["max"]
        result = self.tactus("wcet", "samples.csv", status=None).json
        self.assertEqual((result["samples"], result["max"], result["deadline"]),
                         (500, longest, 1e6))
        self.tactus(*loop, "--deadline", "1ns", "--on-miss", "hold")
        self.assertIn("500 of the steps gave up",
                      self.tactus("wcet", "samples.csv", status=1).stdout)
        stored = self.tactus("wcet", sample("v1.samples"), "--html", "page.html", status=1).json
        self.assertEqual((stored["samples"], stored["deadline"]), (8, 1000))
        self.assertIn('class="noise"', (self.folder / "page.html").read_text())
        self.assertIn("cut off", self.wcet(sample("v1.samples").read_text().split("# host")[0],
                                           status=2).stderr)
