import json

from harness import SOURCE, Case, sample

PUBLISHED = SOURCE.parent / "shared/data/schedules"
DIAMOND = {"processors": ["cpu", "gpu"], "unit": "ms",
           "tasks": [{"id": "read", "costs": [2, 9]}, {"id": "left", "costs": [8, 3]},
                     {"id": "right", "cost": 4}, {"id": "<join>", "costs": [1, 5]}],
           "edges": [{"from": "read", "to": "left", "cost": 1}, {"from": "read", "to": "right"},
                     {"from": "left", "to": "<join>", "cost": 1},
                     {"from": "right", "to": "<join>"}]}


class Schedule(Case):
    def graph(self, **changes):
        (self.folder / "graph.json").write_text(json.dumps({**DIAMOND, **changes}))
        return "graph.json"

    def test_the_papers_examples_give_their_makespans(self):
        if not PUBLISHED.is_dir():
            self.skipTest("the papers' examples are not part of the project, and are not beside it")
        for name, algorithm, makespan in [("heft", "heft", 80), ("heft", "cpop", 86),
                                          ("peft", "peft", 122), ("peft", "heft", 133)]:
            result = self.tactus("schedule", PUBLISHED / f"{name}-example.json",
                                 "--algorithm", algorithm).json
            self.assertEqual(result["makespan"], makespan)

    def test_slack_and_the_chart(self):
        result = self.tactus("schedule", self.graph(), "--deadline", "9500us", "--html", "a.html")
        self.assertEqual([result.json[key] for key in ("makespan", "lower_bound", "slack")],
                         [8, 8, 1.5])
        self.assertIn("|left==", result.stdout)
        self.assertIn("Makespan 8 ms (algorithm: best)", result.stdout)
        self.assertIn("&#60;join&#62;: 7 ms to 8 ms", (self.folder / "a.html").read_text())
        late = self.tactus("schedule", self.graph(deadline=7), status=1)
        self.assertIn("no schedule can meet", late.stderr)

    def test_deadlines_are_met_where_that_costs_nothing(self):
        tasks = [{"id": "a", "cost": 0.2}, {"id": "b", "cost": 0.1, "deadline": 0.1}]
        graph = self.graph(processors=1, tasks=tasks, edges=[], deadline=0.3)
        self.assertEqual(self.tactus("schedule", graph).json["slack"], 0)

    def test_a_schedule_is_checked(self):
        self.tactus("schedule", self.graph(), "-o", "plan.json")
        self.tactus("schedule", "graph.json", "--check", "plan.json")
        dearer = self.graph(edges=[{"from": "read", "to": "left", "cost": 2}])
        self.assertIn("'left' starts before",
                      self.tactus("schedule", dearer, "--check", "plan.json", status=1).stderr)

    def test_stored_files_of_version_1_open(self):
        result = self.tactus("schedule", sample("v1.graph"), "--check", sample("v1.schedule")).json
        self.assertEqual(len({each["task"] for each in result["placements"]}), 11)

    def test_mistakes_are_named(self):
        one = {"id": "a", "costs": [1, 1]}
        for changes, cause in [
                ({"edges": DIAMOND["edges"] + [{"from": "<join>", "to": "read"}]},
                 "cycle: read -> left -> <join> -> read"),
                ({"edges": [{"from": "read", "to": "nowhere"}]}, "unknown task 'nowhere'"),
                ({"tasks": [{"id": "a", "costs": [1]}]}, "'a' has no cost for processor 'gpu'"),
                ({"tasks": [{"id": "a", "costs": [None, 1]}]}, "no cost for processor 'cpu'"),
                ({"tasks": [one, one]}, "two tasks are named 'a'"),
                ({"tasks": [{"id": "a", "cost": -1}]}, "from 0"),
                ({"processors": []}, "1 to 1024"), ({"egdes": []}, "did you mean 'edges'")]:
            self.assertRefused(cause, "schedule", self.graph(**changes))
        self.assertRefused("differ", "schedule", self.graph(), "--processors", "3")
        self.assertRefused("would replace", "schedule", "graph.json", "-o", "graph.json")
