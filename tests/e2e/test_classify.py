from harness import DEVICE, SOURCE, Case

KERNELS = """
kernel void copy(global float* from, global float* to) {
  for (int i = get_global_id(0); i < 1000000; i += get_global_size(0)) to[i] = from[i];
}
kernel void append(global int* count, global int* to) { to[atomic_inc(count)] = 1; }
kernel void horner(global double* values, int turns) {
  double sum = values[get_global_id(0)];
  for (int turn = 0; turn < turns; ++turn) sum = sum * 0.5 + 0.25;
  values[get_global_id(0)] = sum;
}
kernel void ragged(global int* lengths, global float* out) {
  for (int i = 0; i < lengths[get_global_id(0)]; ++i) out[get_global_id(0)] += i;
}
kernel void wedge(global float* out) {
  float x = 0.3f;
  for (int turn = 0; turn < get_global_id(0); ++turn) x = 3.7f * x * (1 - x);
  out[get_global_id(0)] = x;
}"""


class Classify(Case):
    """Only counts are checked here, since the shares follow from times."""

    def setUp(self):
        super().setUp()
        self.need_clang()
        (self.folder / "k.cl").write_text(KERNELS)

    def classify(self, kernel, *options, **more):
        return self.tactus("classify", "k.cl", "-d", DEVICE, "--kernel", kernel, "--global",
                           "65536", *options, **more).json["kernels"][0]

    def test_work_is_counted_by_resource(self):
        copy = self.classify("copy")
        self.assertAlmostEqual(copy["bytes"], 8e6, delta=5e5)
        self.assertEqual(copy["shares"]["fp32"], 0)
        horner = self.classify("horner", "--arg", "turns=500", "--html", "roof.html")
        self.assertAlmostEqual(horner["operations"] / 65536, 625, delta=150)
        shares = horner["shares"]
        self.assertGreater(shares["fp64"], 10 * max(shares["global"], shares["special"]))
        self.assertIn(horner["resource"], ("fp64", "dependency"))
        self.assertIn("<circle", (self.folder / "roof.html").read_text())
        self.assertIn("--turns", self.classify("ragged", status=1)["reason"])
        self.assertIsNotNone(self.classify("ragged", "--turns", "1")["class"])
        result = self.tactus("classify", SOURCE / "examples/stereo/loop.json", "-d", DEVICE,
                             "--measure-pairs").json
        pairs = {tuple(pair["kernels"]): pair for pair in result["pairs"]}
        self.assertIn(("match", "corners"), pairs)
        self.assertNotIn(None, [pair["measured_gain"] for pair in pairs.values()])
        self.assertNotIn(("match", "refine"), pairs)

    def test_scaling_tries_each_chunking(self):
        if self.two_devices()[0] != "cl:0@0":
            self.skipTest("scale is for CPU devices")
        result = self.tactus("scale", "k.cl", "--kernel", "wedge", "--global", "4096",
                             "--cores", "2").json["kernels"][0]
        one, static, *dynamic = result["runs"]
        self.assertEqual((one["speed_up"], one["serial_fraction"]), (1, None))
        self.assertEqual((static["chunking"], static["chunk"], len(static["loads"])),
                         ("static", 32, 2))
        self.assertEqual([run["chunk"] for run in dynamic], [8, 2, 1])
        self.assertAlmostEqual(static["efficiency"], one["time_us"] / static["time_us"] / 2)
        efficient = [run for run in result["runs"] if run["efficiency"] >= 0.7]
        fastest_us = min(run["time_us"] for run in efficient)
        self.assertEqual(result["recommended"],
                         next(run for run in efficient if run["time_us"] <= 1.05 * fastest_us))

    def test_mistakes_are_named(self):
        size = ["--global", "64"]
        for command, options, cause in [
                ("classify", [], "--global"), ("classify", size, "copy, append, horner"),
                ("classify", size + ["--kernel", "horner"], "--arg turns="),
                ("scale", size + ["--kernel", "copy", "--arg", "n=1"], "a parameter of 'copy'"),
                ("scale", size + ["--kernel", "append", "--arg", "count=1,to=64"], "again"),
                ("scale", size + ["--kernel", "copy", "--cores", "999"], "not 999")]:
            self.assertRefused(cause, command, "k.cl", *options)
