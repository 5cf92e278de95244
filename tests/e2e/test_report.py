import json

from harness import Case, host, line_of, sample


class Report(Case):
    def trace(self, name, *program):
        self.tactus("trace", "-o", name, "--", *host(*program))

    def test_findings_name_their_site_their_stake_and_a_change(self):
        report = self.report_of(host("hostile_host", "wastes_transfers"))
        lines = {}
        for finding in report["findings"]:
            lines.setdefault(finding["kind"], []).extend(
                frame["line"] for frame in finding["frames"])
        self.assertEqual(set(lines), {"dead-write", "redundant-transfer", "mirrored"})
        self.assertIn(line_of("hostile_host.cpp", "in"), lines["mirrored"])
        self.assertIn(line_of("hostile_host.cpp", "out"), lines["dead-write"])
        for finding in report["findings"]:
            self.assertEqual(finding["bytes"], 1024)
            self.assertTrue(finding["time_s"] > 0 and finding["suggestion"])
        self.assertEqual(report["phases"]["steady"]["iterations"], 10)
        self.assertEqual(report["sizes"], [{"most_bytes": 1024, "allocations": 2, "bytes": 2048}])
        self.assertEqual(sum(bucket["allocations"] for bucket in report["lifetimes"]), 2)

    def test_the_summary_fits_a_screen(self):
        self.trace("tactus.trace", "cuda_host", "every_kind")
        lines = self.tactus("report", "--top", "4").stdout.splitlines()
        self.assertIn(len(lines), range(10, 41))

    def test_gates(self):
        trace = sample("v1.trace")
        self.tactus("report", trace, "--max-peak", "15KiB", "--fail-on", "growth,idle")
        over = self.tactus("report", trace, "--max-peak", "15359", status=1)
        self.assertIn("1 B over", over.stderr)
        over = self.tactus("report", trace, "--max-peak", "1MiB", "--profile",
                           sample("v1.profile"), status=1)
        self.assertIn("the real peak", over.stderr)
        self.assertRefused("is empty", "report", trace, "--max-peak", "")
        failed = self.tactus("report", trace, "--fail-on", "leak", status=1).json["failed_gates"]
        self.assertEqual(failed, ["--fail-on leak: 1 finding"])
        self.tactus("report", trace, "--fail-on", "rounding-waste", status=1)
        self.assertRefused("no finding is called 'leaks'", "report", trace, "--fail-on", "leaks")
        self.assertRefused("not a size", "report", trace, "--max-peak", "much")
        self.assertRefused("--html would replace", "report", "trace", "--html", "trace")

    def test_an_empty_trace_passes_no_gate(self):
        self.tactus("trace", "--", *host("cuda_host"), status=2)
        self.tactus("report", "--max-peak", "1GiB", "--html", "page", "--perfetto", "out", status=1)

    def test_diff(self):
        self.trace("before", "cuda_host", "refused")
        self.trace("after", "cuda_host", "context_destroyed")
        result = self.tactus("report", "--diff", "before", "after", "--fail-on", "leak")
        self.assertRegex(result.stdout, r"leaked +100 B +0 B +-100 B")
        self.assertIn({"kind": "leak", "before": {"count": 1, "bytes": 100},
                       "after": {"count": 0, "bytes": 0}},
                      [{key: change[key] for key in ("kind", "before", "after")}
                       for change in result.json["findings"]])
        same = self.tactus("report", "--diff", "after", "after").json
        self.assertEqual((same["findings"], same["call_sites"]), ([], []))

    def test_perfetto(self):
        self.trace("tactus.trace", "cuda_host", "every_kind")
        self.tactus("report", "--perfetto", "out.json")
        events = json.loads((self.folder / "out.json").read_text())["traceEvents"]
        phases = [event["ph"] for event in events]
        self.assertEqual([phases.count(phase) for phase in "bei"], [7, 7, 7])
        self.assertEqual(max(event["args"]["bytes"] for event in events if event["ph"] == "C"),
                         127048)
