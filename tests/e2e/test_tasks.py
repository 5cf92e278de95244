import json

from harness import DEVICE, SOURCE, Case

EXAMPLE = SOURCE / "examples/tasks"


class Tasks(Case):
    def loop(self, edit, *options, **settings):
        spec = json.loads((EXAMPLE / "loop.json").read_text())
        for task in spec["tasks"]:
            task.update(source=str(EXAMPLE / task["source"]), warm_up_steps=0)
        # Whether a step is late depends on the machine.
        spec.update(duration="300ms", allowed_misses=1000)
        edit(spec, *spec["tasks"])
        (self.folder / "tasks.json").write_text(json.dumps(spec))
        return self.tactus("loop", "tasks.json", "-d", DEVICE, *options, **settings)

    def test_an_admitted_set_runs_and_gives_its_urgent_tasks_samples(self):
        result = self.loop(lambda spec, control, survey: control.update(period="10s"),
                           "--samples", "samples.csv").json
        control, survey = result["tasks"]
        self.assertTrue(result["admitted"])
        self.assertGreater(control["response_bound_us"], survey["slice_bound_us"])
        self.assertEqual((control["steps"], result["latency_us"]), (1, control["latency_us"]))
        self.assertEqual(self.tactus("wcet", "samples.csv", status=1).json["samples"], 1)

    def test_a_refusal_names_the_task_and_nothing_runs_unless_forced(self):
        def too_long(spec, control, survey):
            survey.update(bound="2s")
            control.update(bound="30ms")

        refused = self.loop(too_long, "--slice", "0", status=1)
        self.assertIn("task 'control' is 1.99 s short", refused.stderr)
        self.assertEqual((refused.json["admitted"], refused.json["steps"]), (False, 0))
        self.assertGreater(self.loop(too_long, "--slice", "0", "--force").json["steps"], 0)

    def test_mistakes_are_named(self):
        mistakes = {
            "a name of its own": lambda spec, one, other: other.update(name="control"),
            "no task has a period": lambda spec, one, other: spec["tasks"].remove(one),
            "longer than its period": lambda spec, one, other: one.update(deadline="1s"),
            "cannot use 'resident'": lambda spec, one, other: one.update(technique="resident"),
            "a priority is only for": lambda spec, one, other: one.update(priority=3),
            "did you mean 'slice'?": lambda spec, one, other: spec.update(slices="1ms"),
            "task 'survey': kernel 'survey'":
                lambda spec, one, other: other["kernels"][0]["arguments"].pop()}
        for cause, edit in mistakes.items():
            self.assertIn(cause, self.loop(edit, status=2).stderr)
        self.assertIn("for a single loop", self.loop(lambda *_: None, "--compare", status=2).stderr)
