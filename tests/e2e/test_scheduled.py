import json
import random

from harness import DEVICE, SOURCE, Case

STEREO = SOURCE / "examples/stereo/loop.json"
COUNT = 1 << 17
KERNELS = f"""
uint churn(uint x) {{ for (int i = 0; i < 20; ++i) x = (x ^ x >> 7) * 2654435761u + i; return x; }}
#define I get_global_id(0)
kernel void mix2(global uint* a, global uint* b, global uint* to) {{
  to[I] = churn(a[I] + b[I] + I);
}}
kernel void turn(global uint* a, global uint* b, global uint* to) {{
  to[I] = churn(a[{COUNT - 1} - I]) + b[min(I + 9, {COUNT - 1}ul)];
}}
kernel void tally(global uint* a, global uint* b, global uint* to) {{
  atomic_add(&to[a[I] % {COUNT}], b[I]);
}}"""


class Scheduled(Case):
    def setUp(self):
        super().setUp()
        self.devices = ",".join(self.two_devices())

    def outputs(self, spec, *options):
        result = self.tactus("loop", spec, "--steps", "4", *options).json
        return {name: each["digest"] for name, each in result["outputs"].items()}, result

    def random_spec(self, seed):
        dice = random.Random(seed)
        roles = {"in": "input", "kept": "state", "out": "output", "also": "output",
                 **{f"s{index}": "scratch" for index in range(4)}}
        ready, kernels = ["in", "kept", "out"], []
        for to in [dice.choice(list(roles)[1:]) for _ in range(10)] + ["kept", "out", "also"]:
            others = [name for name in ready if name != to]
            kernels.append({"name": dice.choice(["mix2", "turn"] + ["tally"] * (to in ready)),
                            "global": COUNT, "local": 64,
                            "arguments": [*dice.choices(others, k=2), to]})
            ready.append(to)
        (self.folder / "kernels.cl").write_text(KERNELS)
        (self.folder / "spec.json").write_text(json.dumps({
            "source": "kernels.cl", "kernels": kernels, "warm_up_steps": 1,
            "buffers": [{"name": name, "role": role, "count": COUNT, "type": "uint",
                         **({} if role == "scratch" else {"initial": 3})}
                        for name, role in roles.items()]}))
        return "spec.json"

    def test_random_pipelines_give_the_bytes_of_one_queue(self):
        for seed, algorithm in enumerate(["heft", "cpop", "peft", "hdgeft", "best"]):
            spec = self.random_spec(seed)
            expected = self.outputs(spec, "--technique", "copy", "-d", DEVICE)[0]
            self.assertEqual(self.outputs(spec, "--algorithm", algorithm, "-d", self.devices)[0],
                             expected)

    def test_a_schedule_from_a_file_is_followed(self):
        spec = self.random_spec(9)
        expected = self.outputs(spec, "--technique", "copy", "-d", DEVICE)[0]
        graph = self.tactus("graph", spec, "-d", self.devices).json
        # Each device in turn, so that nearly every result has to cross.
        placements = [{"task": task["id"], "processor": self.devices.split(",")[index % 2],
                       "start": index, "end": index + 1}
                      for index, task in enumerate(graph["tasks"])]
        plan = self.folder / "plan.json"
        plan.write_text(json.dumps({"placements": placements}))
        follow = ["--schedule", "plan.json", "-d", self.devices]
        outputs, result = self.outputs(spec, *follow, "--deadline", "30s", "--on-miss", "hold")
        self.assertEqual(outputs, expected)
        self.assertEqual([each["processor"] for each in result["schedule"]["measured"]],
                         [each["processor"] for each in placements])
        placements[-1].update(start=0, end=0)
        plan.write_text(json.dumps({"placements": placements}))
        self.assertRefused("does not fit", "loop", spec, *follow)

    def test_the_stereo_pipeline(self):
        self.need_clang()
        devices = self.devices if DEVICE == "cl:0" else DEVICE
        outputs, result = self.outputs(STEREO, "-d", devices, "--html", "chart.html")
        self.assertEqual(outputs, self.outputs(STEREO, "--technique", "copy", "-d", DEVICE)[0])
        schedule = result["schedule"]
        self.assertLess(sum(schedule["memory_bytes"]), sum(schedule["unshared_bytes"]))
        self.assertIn("measured", (self.folder / "chart.html").read_text())
        refused = self.tactus("loop", STEREO, "-d", devices, "--deadline", "1us", status=1)
        self.assertIn("the schedule takes", refused.stderr)

    def test_on_cuda(self):
        self.need_cuda()
        spec = self.random_spec(5)
        self.assertEqual(self.outputs(spec, "--technique", "scheduled", "-d", "cuda:0,cl:0")[0],
                         self.outputs(spec, "--technique", "copy", "-d", "cuda:0")[0])
