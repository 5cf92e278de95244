"""A check or a benchmark that is asked for something it lacks must not pass by running nothing."""
import os
import sys

from harness import BUILD, SOURCE, TACTUS, Case


class Checks(Case):
    def refusal(self, script, *arguments):
        path = SOURCE / "tests/bench" / script
        return self.execute(sys.executable, "-B", path, *arguments, status=2).stderr

    def test_a_misspelt_part_of_a_script(self):
        for script in ("gpu-check", "board-check"):
            with self.subTest(script):
                result = self.execute(SOURCE / "scripts" / script, "bench", "test", status=2)
                self.assertIn("unknown part 'test'; use tests or bench", result.stderr)

    def test_a_misspelt_name_after_a_right_one(self):
        for name, place, right in (("classify", TACTUS, "tuned"), ("sharing", TACTUS, "idle"),
                                   ("probe", TACTUS, "cl:0"), ("slice", TACTUS, "cl:0"),
                                   ("pool", BUILD, "camera"), ("memory", BUILD, "cpu"),
                                   ("endurance", BUILD, "loop"), ("trace", BUILD, "calls"),
                                   ("multidevice", BUILD, "gain"), ("cuda", BUILD, "lean")):
            with self.subTest(name):
                message = self.refusal(f"{name}_bench.py", place, right, "wrong")
                self.assertRegex(message, f"unknown name 'wrong'; use .*{right}")

    def test_no_name_where_one_is_needed(self):
        self.assertIn("name one of cpu, gpu, lean", self.refusal("memory_bench.py", BUILD))
        self.assertIn("name one of cl:0", self.refusal("slice_bench.py", TACTUS))

    def test_a_folder_without_packing_problems(self):
        self.assertIn("no problem in 'absent'", self.refusal("plan_bench.py", TACTUS, "absent"))

    def test_a_word_that_no_command_of_the_page_has(self):
        page = self.folder / "page.md"
        text = f"```console\n$ echo {BUILD} first\nold\n```\n"
        page.write_text(text)
        self.assertIn("has 'second'", self.refusal("regenerate.py", page, BUILD, "first", "second"))
        self.assertEqual(page.read_text(), text)

    def test_a_failed_program_has_no_resident_peak(self):
        if not os.path.exists("/usr/bin/time"):
            self.skipTest("GNU time is not installed")
        (self.folder / "cv2.py").write_text("raise SystemExit(7)\n")
        result = self.execute(sys.executable, "-B", SOURCE / "tests/bench/memory_bench.py", BUILD,
                              "cpu", environment={"PYTHONPATH": str(self.folder)}, status=1)
        self.assertRegex(result.stderr, "opencv_arith.py.* exit status 7")

    def test_a_program_that_fails_bare_and_traced_alike(self):
        script = ("import sys, measuring; measuring.bare_and_traced(sys.argv[1], ['false'], 1); "
                  "measuring.finish()")
        result = self.execute(sys.executable, "-B", "-c", script, TACTUS, status=1,
                              environment={"PYTHONPATH": str(SOURCE / "tests/bench")})
        self.assertIn("WRONG: the exit status", result.stdout)
