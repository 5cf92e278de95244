"""Reports name the user's own lines, tell pools from leaks, and obey suppressions."""
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from harness import BUILD, DEVICE, MIB, SOURCE, Case, host, line_of, needs_plain_build

PYTHON_HOST = SOURCE / "tests/hosts/python_host.py"


def interpreters():
    """By path, whether each CPython here is of a known kind. TACTUS_TEST_PYTHONS adds more."""
    names = [sys.executable, "/usr/bin/python3", *(f"python3.{minor}" for minor in range(8, 16)),
             *os.environ.get("TACTUS_TEST_PYTHONS", "").split()]
    question = ("import ctypes, sys; print((3, 10) <= sys.version_info < (3, 14) and "
                "not sys.abiflags and sys.version_info.releaselevel == 'final', sys.executable)")
    found = {}
    for name in filter(shutil.which, names):
        answer = subprocess.run([name, "-c", question], capture_output=True, text=True)
        if answer.returncode == 0:
            is_known, path = answer.stdout.strip().split(" ", 1)
            found[Path(path).resolve()] = is_known == "True"
    return found


def places(site):
    return [[frame["function"], frame["file"], frame["line"]] for frame in site["frames"]]


def of_kind(report, kind):
    return [finding for finding in report["findings"] if finding["kind"] == kind]


@needs_plain_build
class PythonFrames(Case):
    def test_they_are_those_that_python_sees_or_absent_in_an_unknown_version(self):
        for python, is_known in interpreters().items():
            with self.subTest(python):
                run = self.tactus("trace", "--", python, PYTHON_HOST, "every_frame")
                expected = {int(size): frames for line in run.stdout.splitlines()
                            for size, frames in json.loads(line).items()}
                sites = self.tactus("report").json["call_sites"]
                self.assertEqual(sum(site["allocations"] for site in sites), len(expected))
                if not is_known:
                    self.assertTrue(all(frame["module"] for site in sites
                                        for frame in site["frames"]))
                    continue
                self.assertEqual({site["frames"][0]["function"] for site in sites}, {"create"})
                self.assertEqual(
                    {site["bytes"]: places(site)[1:] for site in sites},
                    {size: [frame for frame in frames if "/lib/python3" not in frame[1]][:2]
                     for size, frames in expected.items()})

    def test_a_thread_without_python_has_its_native_frames(self):
        for python in interpreters():
            with self.subTest(python):
                report = self.report_of([python, PYTHON_HOST, "without_python",
                                         BUILD / "tests/libpython_helper.so"])
                self.assertEqual([frame["function"] for site in report["call_sites"]
                                  for frame in site["frames"]], ["make_buffer"])

    def test_calls_during_finalisation_do_no_harm(self):
        for python in interpreters():
            with self.subTest(python):
                report = self.report_of([python, PYTHON_HOST, "during_exit"])
                self.assertGreaterEqual(report["allocations"], 2)
                self.assertEqual(report["lost_events"], 0)


@needs_plain_build
class Libraries(Case):
    def setUp(self):
        super().setUp()
        if DEVICE != "cl:0" or self.device()["type"] != "cpu":
            self.skipTest("these workloads are run on a first device that is a CPU")
        self.environment["XDG_CACHE_HOME"] = str(BUILD / "tests/kernel-cache")
        self.environment["OPENCV_OPENCL_DEVICE"] = ":CPU:"

    def report_on(self, module, script, *arguments, **options):
        """Also gives the script's line of each call site, by library call."""
        path = SOURCE / "tests/workloads" / script
        report = self.report_of([self.python_with(module), path, *arguments], **options)
        source = path.read_text().splitlines()
        lines = {}
        for site in report["call_sites"]:
            self.assertEqual({frame["file"] for frame in site["frames"]}, {str(path)})
            lines[site["library_call"]] = source[site["frames"][0]["line"] - 1]
        return report, lines

    def test_opencv_names_the_script_and_the_outermost_call(self):
        report, lines = self.report_on("cv2", "opencv_umat.py", "edges", 3)
        self.assertEqual([held for held in report["held"] if held["pool"]], [])
        self.assertEqual(of_kind(report, "leak"), [])
        built = self.execute(self.python_with("cv2"), "-c",
                             "import cv2; print(cv2.getBuildInformation())").stdout
        if re.search(r"Built as dynamic libs\?: +NO", built):
            # PyPI's build is one stripped module, which leaves only the script's lines.
            self.assertEqual(list(lines), [None])
            return
        self.assertIn("cv2.Sobel", lines["cv::Sobel"])
        self.assertIn("cv2.resize", lines["cv::resize"])
        self.assertRegex(self.tactus("report", "--top", "20").stdout,
                         r"at opencv_umat.py:\d+ \(cv::Sobel\)")

    def test_the_pool_of_opencv_is_no_leak(self):
        report, _ = self.report_on("cv2", "opencv_umat.py", "edges", 3,
                                   environment={"OPENCV_OPENCL_BUFFERPOOL_LIMIT": "256MB"})
        self.assertEqual((report["leaked_bytes"], of_kind(report, "leak")), (0, []))
        self.assertGreater(report["held"][0]["kept_bytes"], 10 * MIB)
        self.assertIn("OPENCV_OPENCL_BUFFERPOOL_LIMIT=0", " ".join(report["notes"]))

    def test_pyopencl_names_the_script_and_its_pool_only_when_it_is_used(self):
        for mode, holders in (("plain", []), ("pool", ["PyOpenCL's memory pool"])):
            with self.subTest(mode):
                report, lines = self.report_on("pyopencl", "pyopencl_expr.py", mode, 5000, 4)
                self.assertIn("x * y", lines["Array.__mul__"])
                self.assertEqual([held["holder"] for held in report["held"]], holders)


class HeldMemory(Case):
    def test_a_pool_and_a_handle_are_no_leak_and_the_programs_own_buffer_is(self):
        report = self.report_of(host("framework_host", "holds"))
        self.assertEqual([(held["holder"], held["pool"], held["kept_bytes"])
                          for held in report["held"]],
                         [("PyTorch's caching allocator", True, 40 * MIB),
                          ("cuBLAS", False, 8 * MIB)])
        self.assertEqual((report["leaked_bytes"], report["leaked_allocations"]), (1000, 1))
        self.assertEqual([(found["kind"], found["grows"], found["frames"][0]["line"])
                          for found in report["findings"]],
                         [("leak", False, line_of("framework_host.cpp", "own"))])
        text = self.tactus("report").stdout
        self.assertRegex(text, r"held to the end +40(.0)? MiB +by PyTorch's")
        self.assertIn("PYTORCH_NO_CUDA_MEMORY_CACHING=1", text)

    def test_a_stripped_pytorch_has_a_pool_if_it_takes_only_segments(self):
        report = self.report_of(host("framework_host", "segments"))
        self.assertEqual([(held["holder"], held["kept_bytes"]) for held in report["held"]],
                         [("PyTorch's caching allocator", 22 * MIB)])
        self.assertEqual(self.report_of(host("framework_host", "tensors"))["leaked_allocations"], 2)

    def test_a_pool_that_grows_and_handles_that_pile_up_are_reported(self):
        report = self.report_of(host("framework_host", "grows"))
        (leak,) = of_kind(report, "leak")
        self.assertEqual((leak["bytes"], leak["grows"]), (96 * MIB, True))
        self.assertIn(line_of("framework_host.cpp", "handles"),
                      [frame["line"] for frame in leak["frames"]])
        self.assertEqual(len(of_kind(report, "growth")), 2)


class Suppressions(Case):
    def setUp(self):
        super().setUp()
        self.tactus("trace", "--", *host("framework_host", "holds"))
        self.line = line_of("framework_host.cpp", "own")

    def report_with(self, rules, *arguments, **options):
        (self.folder / "rules").write_text(rules)
        return self.tactus("report", "--suppressions", "rules", "--fail-on", "leak", *arguments,
                           **options)

    def test_a_rule_matches_a_function_line_module_or_kernel_of_any_frame(self):
        for rule in (f"leak:framework_host.cpp:{self.line}", "leak:^main$", "*:run_scen*io",
                     "leak:^libc.so", "leak:^step$", "leak:*"):
            with self.subTest(rule):
                report = self.report_with(f"# Accepted\n\n{rule}  # for now\n").json
                self.assertEqual((report["findings"], report["suppressed_findings"],
                                  report["unused_suppressions"]), ([], 1, []))

    def test_other_rules_are_named_as_unused_and_the_gate_still_fails(self):
        rules = ["growth:main", "leak:^ain", f"leak:framework_host.cpp:{self.line // 10}"]
        result = self.report_with("\n".join(rules), status=1)
        self.assertEqual(result.json["unused_suppressions"], rules)
        self.assertIn("rules:2: 'leak:^ain' suppressed nothing", result.stdout)

    def test_both_sides_of_a_difference_are_suppressed(self):
        result = self.report_with("leak:main", "--diff", "tactus.trace", "tactus.trace")
        self.assertEqual(result.json["findings"], [])
        self.assertIn("Suppressed 1 finding", result.stdout)

    def test_a_mistake_is_refused_with_its_line(self):
        self.assertIn("rules:2: no finding is called 'leek'",
                      self.report_with("\nleek:main", status=2).stderr)
        self.assertRefused("absent", "report", "--suppressions", "absent")

    def test_a_finding_about_a_launch_is_matched_by_its_own_stack_and_kernel(self):
        self.tactus("trace", "--", *host("fake_card_host", "every_part"),
                    environment={"LD_LIBRARY_PATH": str(BUILD / "tests/fake_card")})
        self.assertEqual(len(of_kind(self.tactus("report").json, "local-memory")), 1)
        for rule in ("local-memory:^large$", "local-memory:^main$"):
            report = self.report_with(f"{rule}\nleak:*").json
            self.assertEqual(of_kind(report, "local-memory"), [])
