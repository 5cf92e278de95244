"""Each call of the driver fails in turn. Results must be right or refused, and nothing may leak."""
import json
import os
from concurrent.futures import ThreadPoolExecutor

from harness import BUILD, SOURCE, TACTUS, Case, host

FAULTS = BUILD / "tests/faults"


class Faults(Case):
    def attempt(self, command, number, environment):
        log = self.folder / f"{number}.log"
        log.write_text("")
        words = [str(word).replace("{number}", str(number)) for word in command]
        result = self.execute(*words, status=None, environment={
            **environment, "TACTUS_TEST_FAULT": str(number), "TACTUS_TEST_FAULT_LOG": str(log)})
        lines = [line.split() for line in log.read_text().splitlines()]
        result.calls = max((int(line[0]) for line in lines), default=0)
        result.objects = sum(int(line[1]) for line in lines)
        result.failed = " ".join(line[2] for line in lines)
        return result

    def assertSurvives(self, command, is_right, environment):
        sound = self.attempt(command, 0, environment)
        self.assertEqual(sound.returncode, 0, sound.stderr)
        self.assertNotEqual(sound.stdout, "refused\n", "no call has failed yet")
        # Calls are counted by their stacks, so the number depends on inlining.
        self.assertGreater(sound.calls, 5)
        with ThreadPoolExecutor(min(os.cpu_count(), 4)) as workers:
            results = workers.map(lambda number: self.attempt(command, number, environment),
                                  range(1, sound.calls + 1))
        for number, result in enumerate(results, 1):
            with self.subTest(number=number, failed=result.failed, command=command[1:]):
                self.assertTrue(is_right(result, sound), f"{result.returncode}: {result.stdout}"
                                                         f"{result.stderr[-2000:]}")
                self.assertLessEqual(result.objects, sound.objects, "objects are left alive")

    def assertLoopSurvives(self, environment, spec, *options):
        def is_right(result, sound):
            if result.returncode != 0:
                return result.returncode == 2 and "tactus: error: " in result.stderr
            return json.loads(result.stdout)["outputs"] == json.loads(sound.stdout)["outputs"]

        self.assertSurvives([TACTUS, "loop", spec, "--steps", "3", "--period", "0", "--deadline",
                             "0", "--json", "-", *options], is_right, environment)


class Opencl(Faults):
    LAYER = {"OPENCL_LAYERS": str(FAULTS / "libfaulty_opencl.so")}

    def setUp(self):
        super().setUp()
        self.need_layers()

    def assertProgramSurvives(self, *wrapper, **environment):
        def is_right(result, sound):
            if result.returncode != 0:
                return result.returncode == 2 and "tactus: error: " in result.stderr
            return result.stdout in (expected, "refused\n")

        program = host("opencl_fault_host")
        expected = self.execute(*program).stdout
        self.assertNotIn(expected, ("", "refused\n"))
        self.assertSurvives([TACTUS, *wrapper, "--via", "preload", "--", *program], is_right,
                            {**self.LAYER, **environment})

    def test_a_trace(self):
        self.assertProgramSurvives("trace", "-o", "{number}.trace")
        traces = list(self.folder.glob("*.trace"))
        self.assertGreater(len(traces), 5)
        for trace in traces:
            self.tactus("report", trace)

    def test_the_pool(self):
        self.assertProgramSurvives("run")
        self.assertProgramSurvives("run", TACTUS_TEST_BACKING="kept")

    def test_a_plan_with_short_lifetimes(self):
        self.tactus("trace", "--", *host("opencl_fault_host"))
        self.tactus("plan", "--short-lifetimes")
        self.assertProgramSurvives("run", "--plan", "tactus.plan")

    def test_several_devices(self):
        self.need_clang()
        self.two_devices()
        # The second device's pool lasts until exit, and makes a queue if it meets memory in flight.
        self.assertProgramSurvives("run", "--devices", "cl:0@0,cl:0@1", "--always-split",
                                   TACTUS_TEST_NOTHING_IN_FLIGHT="1")

    def test_loops(self):
        for technique in ("pinned", "resident"):
            self.assertLoopSurvives(self.LAYER, SOURCE / "examples/echo/loop.json",
                                    "--technique", technique)

    def test_a_split_loop(self):
        self.need_clang()
        self.assertLoopSurvives(self.LAYER, SOURCE / "examples/echo/loop.json", "-d", "cl:0,cl:0")


class Cuda(Faults):
    def test_the_pool_and_a_trace(self):
        def is_right(result, _sound):
            return (result.returncode, result.stdout) == (0, "apart\n")

        environment = {"TACTUS_TEST_REAL_CUDA": str(BUILD / "tests/fake_cuda/libcuda.so.1")}
        for wrapper in (["run"], ["trace", "-o", "{number}.trace"]):
            self.assertSurvives([TACTUS, *wrapper, "--", *host("cuda_fault_host")], is_right,
                                environment)

    def test_loops(self):
        self.need_cuda()
        environment = {"TACTUS_TEST_REAL_CUDA": "libcuda.so.1",
                       "TACTUS_TEST_CUDA_DRIVER": str(FAULTS / "libfaulty_cuda.so")}
        for technique in ("graph", "resident"):
            self.assertLoopSurvives(environment, SOURCE / "examples/echo/loop.json",
                                    "-d", "cuda:0", "--technique", technique)
