import os
import pty
import signal
import subprocess
import unittest
from html.parser import HTMLParser

from harness import DEVICE, MIB, SANITIZED, TACTUS, Case, host, sample

QUICK = ["--sequences", "2"]
needs_real_allocator = unittest.skipIf(SANITIZED, "a sanitizer replaces the allocator being probed")


def pick(profile, *keys):
    return [profile[key] for key in keys]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags = []
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)


class ProbeCase(Case):
    def start_endless_probe(self, device):
        """Returns once it is validating, as its progress on a terminal shows."""
        ours, its = pty.openpty()
        self.addCleanup(os.close, ours)
        probe = subprocess.Popen(
            [TACTUS, "probe", "-d", device, "--sequences", "1000000", "-o", "endless.profile"],
            cwd=self.folder, env=self.environment, stdout=subprocess.DEVNULL, stderr=its,
            start_new_session=True)
        os.close(its)
        self.addCleanup(probe.wait)
        self.addCleanup(probe.kill)
        shown = b""
        while b"validating" not in shown:
            shown += os.read(ours, 4096)
        self.assertIn(f"probing {device}: pools".encode(), shown)
        return probe


class Saved(Case):
    def test_devices_are_listed_by_name(self):
        listing = self.tactus("devices")
        self.assertEqual(listing.json["devices"][0]["id"], "cl:0")
        self.assertIn(listing.json["devices"][0]["name"], listing.stdout)

    def test_a_saved_profile_is_shown_and_drawn(self):
        result = self.tactus("probe", "--show", sample("v2.profile"), "--html", "page.html")
        self.assertRegex(result.stdout, r"fit policy +best")
        tags = Page(self.folder / "page.html").tags
        self.assertEqual(tags.count("svg"), 2 * (1 + len(result.json["other_kinds"])))
        self.assertFalse({"script", "link", "img"} & set(tags))

    def test_two_profiles_are_compared(self):
        old = sample("v1.profile")
        self.assertTrue(self.tactus("probe", "--compare", old, old).json["same"])
        (self.folder / "new").write_text(old.read_text().replace(": 512,", ": 1024,"))
        result = self.tactus("probe", "--compare", old, "new", status=1)
        self.assertRegex(result.stdout, r"granularity +512 B +1 KiB")
        self.assertEqual(result.json["differences"], [
            {"kind": "buffer", "property": "granularity_bytes", "before": 512, "after": 1024}])

    def test_the_cost_of_a_request(self):
        show = ["probe", "--show", sample("v2.profile")]
        result = self.tactus(*show, "--cost", "700000,2097153", "--html", "page.html")
        self.assertEqual([pick(cost, "alone_bytes", "each_bytes") for cost in result.json["costs"]
                          if cost["kind"] == "device"], [[2 * MIB, MIB], [4 * MIB, 4 * MIB]])
        self.assertRegex(result.stdout, "700000 B +2 MiB +1 MiB")
        self.assertIn("700000 B", (self.folder / "page.html").read_text())
        self.assertIn("What a request costs", self.tactus(*show).stdout)
        for text, cause in {"0": "1 B to", "64x": "number of rows", "many": "many"}.items():
            self.assertRefused(cause, *show, "--cost", text)

    def test_report_splits_the_waste(self):
        result = self.tactus("report", sample("v1.trace"), "--profile", sample("v2.profile"))
        report, waste = result.json, result.json["waste"]
        self.assertEqual(report["peak_real_bytes"], 2 * MIB)
        self.assertEqual(sum(waste.values()), report["peak_total_bytes"])
        self.assertGreater(waste["fixed_cost_bytes"], 500 * MIB)
        self.assertEqual(max(moment["real_bytes"] for moment in report["over_time"]), 2 * MIB)
        for row in ("rounding", "pool slack", "fixed cost", "buffers as device memory"):
            self.assertIn(row, result.stdout)
        old = self.tactus("report", sample("v1.trace"), "--profile", sample("v1.profile")).json
        self.assertEqual(pick(old, "peak_real_bytes", "peak_total_bytes"), [2 * MIB, None])


@needs_real_allocator
class OpenCl(ProbeCase):
    def test_finds_the_known_allocator_and_report_uses_it(self):
        device = self.device()
        result = self.tactus("probe", "-d", DEVICE, *QUICK, "-o", "saved.profile")
        profile = result.json
        self.assertEqual(result.stderr, "")
        found = pick(profile, "layout", "granularity_bytes", "large_multiple_bytes", "fit", "lazy")
        if "NVIDIA" in device["platform"]:
            self.assertEqual(found, ["pools", 512, 2 * MIB, "best", True])
            self.assertEqual(pick(profile, "pool_bytes", "fixed_pools"), [2 * MIB, True])
            self.assertEqual(profile["validation"]["max_error_bytes"], 0)
        elif "Portable" in device["platform"]:
            self.assertEqual(found, ["heap", 128, os.sysconf("SC_PAGESIZE"), "best", True])
            # The defaults of M_TOP_PAD and M_MMAP_THRESHOLD, which mallopt(3) documents.
            self.assertTrue(128 << 10 <= profile["pool_bytes"] <= 256 << 10, profile)
            self.assertAlmostEqual(profile["largest_pooled_bytes"], 128 << 10, delta=8 << 10)
            self.assertFalse(profile["fixed_pools"])
        else:
            self.skipTest("this driver's allocator has not been measured independently")
        self.assertEqual(profile["validation"]["sequences"], 2)
        self.assertEqual({row["operation"] for row in profile["latency_us"]},
                         {"allocate", "first_use", "free"})

        cached = self.report_of(host("trace_host", "every_kind"))
        given = self.tactus("report", "--profile", "saved.profile").json
        self.assertEqual(given["peak_real_bytes"], cached["peak_real_bytes"])
        self.assertTrue(profile["pool_bytes"] <= given["peak_real_bytes"] <= 2 * MIB)
        self.assertEqual(given["waste"]["fixed_cost_bytes"], profile["context_bytes"])

    def test_a_saved_profile_is_compared_with_a_new_probe(self):
        result = self.tactus("probe", "-d", DEVICE, *QUICK, "--compare", sample("v1.profile"),
                             status=1)
        # Version 1 knew no policies.
        self.assertIn({"kind": "buffer", "property": "fit", "before": None, "after": "best"},
                      result.json["differences"])

    def test_every_kind_is_probed_and_cached(self):
        profile = self.tactus("probe", "-d", DEVICE, "--kind", "all", "--sequences", "1").json
        kinds = [profile, *profile["other_kinds"]]
        self.assertEqual([kind["kind"] for kind in kinds],
                         ["buffer", "alloc-host-ptr", "svm", "image"])
        for kind in kinds:
            self.assertEqual(kind["validation"]["sequences"], 1, kind["evidence"])
        self.assertEqual(len(list((self.folder / "cache/tactus").iterdir())), len(kinds))

    def test_follows_the_c_librarys_own_settings(self):
        if self.device()["type"] != "cpu":
            self.skipTest("only a CPU device allocates from the C library")
        settings = {"MALLOC_MMAP_THRESHOLD_": str(MIB), "MALLOC_TOP_PAD_": str(256 << 10)}
        profile = self.tactus("probe", "-d", DEVICE, *QUICK, environment=settings).json
        self.assertAlmostEqual(profile["largest_pooled_bytes"], MIB, delta=8 << 10)
        self.assertAlmostEqual(profile["pool_bytes"], 256 << 10, delta=8 << 10)
        # Setting either one stops the threshold from moving.
        self.assertEqual(profile["threshold_ceiling_bytes"], 0)

    def test_a_starved_probe_says_so_and_spares_the_cache(self):
        self.tactus("probe", "-d", DEVICE, *QUICK)
        starved = self.tactus("probe", "-d", DEVICE, "--budget", "3MiB")
        self.assertIn("raise --budget", starved.stdout)
        self.assertIsNone(starved.json["large_multiple_bytes"])
        self.assertIsNotNone(self.report_of(host("trace_host", "every_kind"))["peak_real_bytes"])

    def test_ctrl_c_leaves_no_process_and_no_file(self):
        probe = self.start_endless_probe(DEVICE)
        os.killpg(probe.pid, signal.SIGINT)
        self.assertEqual(probe.wait(timeout=120), -signal.SIGINT)
        self.assertRaises(ProcessLookupError, os.killpg, probe.pid, 0)
        self.assertEqual(list(self.folder.glob("**/*.profile")), [])


@needs_real_allocator
class Cuda(ProbeCase):
    def setUp(self):
        super().setUp()
        self.need_cuda()

    def test_every_kind_is_probed(self):
        profile = self.tactus("probe", "-d", "cuda:0", "--kind", "all", "--sequences", "1").json
        kinds = {kind["kind"]: kind for kind in [profile, *profile["other_kinds"]]}
        self.assertEqual(list(kinds), ["device", "pinned", "managed", "stream-ordered", "pitched"])
        for name in ("device", "pinned"):
            self.assertEqual(pick(kinds[name], "granularity_bytes", "pool_bytes", "lazy"),
                             [512, 2 * MIB, False])
            self.assertEqual(kinds[name]["validation"]["max_error_bytes"], 0)
        self.assertEqual(kinds["stream-ordered"]["layout"], "chunked_heap")
        self.assertTrue(kinds["pitched"]["shares_pools"])

    def test_a_busy_neighbour_is_noticed_or_got_round(self):
        self.tactus("probe", "-d", "cuda:0", *QUICK, "-o", "quiet.profile")
        neighbour = self.start_endless_probe("cuda:0")
        result = self.tactus("probe", "-d", "cuda:0", *QUICK, "-o", "busy.profile", status=None)
        neighbour.terminate()
        if result.json["disturbed"]:
            self.assertEqual(result.returncode, 1)
            self.assertIn("Another process", result.stdout)
            return
        changes = self.tactus("probe", "--compare", "quiet.profile", "busy.profile", status=None)
        self.assertEqual([change for change in changes.json["differences"]
                          if change["after"] is not None], [])
