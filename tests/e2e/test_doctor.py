import os
import re
import shutil

from harness import BUILD, DEVICE, TACTUS, Case, needs_plain_build


class Doctor(Case):
    def checks(self, **options):
        return {check["name"]: check for check in self.tactus("doctor", **options).json["checks"]}

    def test_a_sound_machine(self):
        checks = self.checks()
        self.assertIn("runs kernels, intercepted", checks[DEVICE]["found"])
        self.assertLessEqual({"OpenCL loader", "CUDA driver", f"energy of {DEVICE}", "SCHED_FIFO",
                              "locked memory", "governor"}, set(checks))
        for check in checks.values():
            self.assertEqual(check["remedy"] == "", check["verdict"] == "ok", check)

    def test_a_driver_that_does_not_load_is_named(self):
        (self.folder / "vendors").mkdir()
        (self.folder / "vendors/gone.icd").write_text("libgone.so\n")
        self.environment.pop("OCL_ICD_FILENAMES", None)
        checks = self.checks(status=1, environment={
            "OCL_ICD_VENDORS": str(self.folder / "vendors"), "CUDA_VISIBLE_DEVICES": ""})
        self.assertRegex(checks["OpenCL driver"]["found"], "gone.icd .* libgone.so")
        self.assertEqual(checks["devices"]["verdict"], "fault")

    @needs_plain_build
    def test_a_program_that_was_copied_without_its_libraries(self):
        alone = shutil.copy(TACTUS, self.folder)
        printed = self.execute(alone, "doctor", status=1).stdout
        self.assertRegex(printed, r"fault +cl:0: .*libtactus_inject.so is missing")
        self.assertIn("advice  Clang helper", printed)


class Completion(Case):
    CASES = {"tactus loop --technique=z": ["--technique=zero-copy"],
             "tactus report --fail-on lea": ["leak"], "tactus probe --kind svm,im": ["svm,image"],
             "tactus o": ["optimize"], "tactus run --st": ["--strict"],
             "tactus loop x --on-miss h": ["hold"], "tactus probe -d cl:0": ["cl:0"],
             "tactus run --devices cl:0,cl:0": ["cl:0,cl:0"], "tactus trace -- prog --v": []}

    def setUp(self):
        super().setUp()
        self.environment["PATH"] = f"{BUILD}/bin:{os.environ['PATH']}"
        self.execute("cmake", "--install", BUILD, "--component", "completion", "--prefix", "here")
        self.scripts = self.folder / "here/share"

    def need(self, shell):
        if not shutil.which(shell):
            self.skipTest(f"{shell} is not installed")

    def test_bash(self):
        script = ('source "$1"; COMP_LINE=$2; COMP_POINT=${#2}; _tactus tactus "${2##*[ :=]}"; '
                  'echo "${COMPREPLY[@]}"')
        for line, expected in self.CASES.items():
            offers = self.execute("bash", "-c", script, "_",
                                  self.scripts / "bash-completion/completions/tactus", line).stdout
            # Bash replaces only what follows the last colon or equals sign.
            self.assertEqual(offers.split(), [re.split("[:=]", offer)[-1] for offer in expected])

    def test_zsh(self):
        self.need("zsh")
        script = ('compadd() { print -l -- $offers }; _files() { }; words=(${(z)2}); '
                  'CURRENT=$#words; source $1')
        for line, expected in self.CASES.items():
            offers = self.execute("zsh", "-fc", script, "_",
                                  self.scripts / "zsh/site-functions/_tactus", line).stdout
            self.assertEqual(offers.split(), expected)

    def test_fish(self):
        self.need("fish")
        script = "source $argv[1]; complete --do-complete $argv[2]"
        file = self.scripts / "fish/vendor_completions.d/tactus.fish"
        for line, expected in self.CASES.items():
            offers = self.execute("fish", "--no-config", "-c", script, file, line).stdout
            self.assertEqual(offers.split(), expected)
