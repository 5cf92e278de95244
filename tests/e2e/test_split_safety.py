"""A split gives the program's own results, or says that it may not."""
from harness import Case, host

KERNEL = ("kernel void k(global int* out, global int* in, int n)"
          " {{ int i = get_global_id(0); {} }}\n")
SPREAD_BY_STEP = KERNEL.format("out[i * STEP] = in[i];")
# Each work-item takes the value that the one half the range before it has written.
CHAIN = KERNEL.format("out[i + n / 2] = in[i] + 1000;")


def step_if(condition):
    return f"#if {condition}\n#define STEP 3\n#else\n#define STEP 1\n#endif\n{SPREAD_BY_STEP}"


class SplitSafety(Case):
    def setUp(self):
        super().setUp()
        self.need_clang()
        self.devices = self.two_devices()
        self.environment["TACTUS_TEST_DEVICE"] = "cl:0"

    def split(self, source, *options, build="", in_place=False, **more):
        """The result has the output on the first device alone as `.expected`."""
        (self.folder / "k.cl").write_text(source)
        command = ["--", *host("source_host", "k.cl", build, *["in-place"] * in_place)]
        expected = self.tactus("run", "--devices", self.devices[0], *command).stdout
        result = self.tactus("run", "--devices", ",".join(self.devices), *options, *command, **more)
        result.expected = expected
        [result.kernel] = result.json["kernels"]
        return result

    def assertSplitsRight(self, source, **more):
        with self.subTest(source=source):
            result = self.split(source, "--always-split", **more)
            self.assertEqual(result.stdout, result.expected)
            if "@" in self.devices[0] or result.kernel["split"]:
                self.assertEqual(result.json["launches_split"], 1, result.kernel)
            else:
                self.assertIn("different things on these devices", result.kernel["reason"])

    def test_the_driver_is_asked_about_each_macro_that_is_tested(self):
        for condition in ("defined(max)", "!defined(max)", "__OPENCL_C_VERSION__ >= 120",
                          "__OPENCL_C_VERSION__ == 120", "defined(__SPIR__)", "defined __x86_64__",
                          "defined(cl_khr_fp16)", "defined(cl_khr_subgroups)", "NOBODYS_MACRO",
                          "__clang_major__ == 16", "defined(POCL_DEVICE_ADDRESS_BITS)"):
            self.assertSplitsRight(step_if(condition))

    def test_macros_behind_other_tests_and_macros_and_defaults(self):
        self.assertSplitsRight(f"#ifdef min\n{step_if('defined(max)')}#else\n"
                               f"{step_if('!defined(clamp)')}#endif\n")
        self.assertSplitsRight("#define WIDE (__LLVM_X__ + __x86_64__)\n" + step_if("WIDE"))
        self.assertSplitsRight("#ifndef __x86_64__\n#define __x86_64__ 0\n#endif\n" +
                               step_if("__x86_64__"))
        self.assertSplitsRight(step_if("MINE == 2 && defined(max)"), build="-D MINE=2 -DOTHER")
        self.assertSplitsRight(step_if("__OPENCL_C_VERSION__ == 110"), build="-cl-std=CL1.1")
        self.assertSplitsRight(step_if("__FINITE_MATH_ONLY__"), build="-cl-finite-math-only")

    def test_a_test_that_the_driver_cannot_be_asked_keeps_the_kernel_whole(self):
        result = self.split(step_if("__has_builtin(__builtin_ia32_pause)"), "--always-split")
        self.assertEqual(result.stdout, result.expected)
        self.assertIn("__has_builtin", result.kernel["reason"])

    def test_the_prelude_is_invisible_to_the_source(self):
        by_group = KERNEL.format("out[i] = get_group_id(0) * 1000 + get_num_groups(0) + __LINE__;")
        self.assertSplitsRight(by_group)
        self.assertSplitsRight("#undef get_group_id\n" + by_group)
        self.assertSplitsRight("#define get_num_groups(d) (get_num_groups(d) + 1)\n" + by_group)
        self.assertSplitsRight(
            "#ifndef get_group_id\n#define get_group_id(d) 7\n#endif\n" + by_group)
        self.assertSplitsRight(step_if("defined(get_global_id) || defined(TACTUS_AXIS)"))
        self.assertSplitsRight(by_group, build="-Dget_num_groups=get_global_size")

    def test_an_axis_that_the_range_lacks_has_the_drivers_answers(self):
        # For a fourth axis PoCL answers 0 and NVIDIA 1, so two drivers have no one right answer.
        for axis in (1, 2, 3) if "@" in self.devices[0] else (1, 2):
            self.assertSplitsRight(KERNEL.format(
                f"out[i] = get_global_size({axis}) + 10 * get_num_groups({axis})"
                f" + 100 * get_group_id({axis}) + 1000 * get_global_offset({axis})"
                f" + 10000 * get_global_id({axis}) + 100000 * get_work_dim();"))

    def test_slices_that_may_read_what_others_write_stay_whole_or_are_named(self):
        race = "one slice may read from 'in' what another writes"
        whole = self.split(CHAIN, "--split", in_place=True)
        self.assertEqual(whole.kernel["reason"], race)
        forced = self.split(CHAIN, "--always-split", in_place=True)
        self.assertEqual(forced.kernel["race"], {"launches": 1, "text": race})
        self.assertRegex(forced.stderr, "warning: 1 launch of 'k' may be wrong")

    def test_slices_that_are_shown_disjoint_have_no_warning(self):
        for source, in_place in ((CHAIN, False), (KERNEL.format("out[i] += in[i];"), True)):
            # First, so that the choice rests on counted operations and on no measured time.
            self.assertEqual(self.split(source, "--split", in_place=in_place).kernel["reason"],
                             "splitting would not gain")
            result = self.split(source, "--always-split", in_place=in_place)
            self.assertEqual((result.stdout, result.kernel["race"]), (result.expected, None))
            self.assertNotIn("warning", result.stderr)

    def test_verifying_finds_a_difference_and_gives_the_program_the_whole_launchs_bytes(self):
        if "@" not in self.devices[0]:
            self.skipTest("only one core runs the work-groups in a known order")
        halves = ["--verify-split", "--partition", "static", "--shares", "1,1"]
        result = self.split(CHAIN, *halves, in_place=True, status=1)
        self.assertEqual(result.stdout, result.expected)
        self.assertEqual(result.kernel["difference"]["text"], "'out' differs from byte 1024")
        self.assertEqual((result.json["launches_verified"], result.json["launches_differing"]),
                         (1, 1))

    def test_verifying_passes_sound_splits_and_runs_each_launch_once(self):
        for scenario in ("every_kernel", "iterated_stencil", "events"):
            command = ["--", *host("split_host", scenario)]
            run = self.tactus("run", "--devices", ",".join(self.devices), "--verify-split",
                              *command)
            self.assertEqual(run.stdout,
                             self.tactus("run", "--devices", self.devices[0], *command).stdout)
            self.assertGreater(run.json["launches_split"], 0)
            self.assertEqual(run.json["launches_verified"], run.json["launches_split"])

    def test_a_kernel_can_be_kept_whole_by_name(self):
        result = self.split(CHAIN, "--always-split", "--no-split", "k", "--no-split", "kk",
                            in_place=True)
        self.assertEqual(result.kernel["reason"], "--no-split names it")
        self.assertIn("--no-split names 'kk', which the program did not launch", result.stderr)
        self.assertNotIn("names 'k',", result.stderr)
        self.assertRefused("--no-split needs --split", "run", "--devices", ",".join(self.devices),
                           "--no-split", "k", "--", "true")
