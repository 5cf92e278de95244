"""Runs each `tactus` command of the README, of docs/ and of --help, and follows each link."""
import json
import os
import random
import re
import shlex
import shutil

from harness import BUILD, SOURCE, TACTUS, Case, host, sample

PAGES = [SOURCE / "README.md", *sorted((SOURCE / "docs").glob("*.md"))]
STAND_INS = {"echo.cl": "examples/echo/echo.cl",
             "kernels.cl": "tests/hosts/split_kernels.cl", "host.c": "tests/hosts/graph_host.c",
             "src/host.c": "tests/hosts/graph_host.c",
             "model.cu": "tests/generated/controller.cu", "step.cu": "tests/generated/filter.cu",
             "codegen/model.cu": "tests/generated/controller.cu",
             "codegen/rtwtypes.h": "tests/generated/rtwtypes.h",
             "rtwtypes.h": "tests/generated/rtwtypes.h"}


def commands_in(page):
    for kind, block in re.findall(r"^```(sh|console)\n(.*?)^```", page.read_text(), re.M | re.S):
        for line in block.splitlines():
            if kind == "sh" or line.startswith("$ "):
                for command in line.removeprefix("$ ").split(" && "):
                    if command.startswith("tactus "):
                        yield command


def anchors_of(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


class Manual(Case):
    def setUp(self):
        super().setUp()
        self.need_clang()
        self.need_clangs_headers()
        self.two_devices()
        self.environment["PATH"] = f"{BUILD}/examples:{os.environ['PATH']}"
        for name in ("build", "codegen", "include", "src"):
            (self.folder / name).mkdir()
        for name in ("examples", "tests"):
            (self.folder / name).symlink_to(SOURCE / name)
        for name, source in STAND_INS.items():
            shutil.copy(SOURCE / source, self.folder / name)
        for name in ("old.trace", "filter.trace"):
            shutil.copy(sample("v4.trace"), self.folder / name)
        for name in ("program", "control", "vision"):
            (self.folder / name).symlink_to(*host("opencl_fault_host"))
        times = [100 + int(random.expovariate(0.1)) for _ in range(2000)]
        spec = json.loads((SOURCE / "examples/echo/loop.json").read_text())
        files = {"loop.json": json.dumps({**spec, "steps": 2000}),
                 "build/compile_commands.json": json.dumps(
                     [{"directory": "..", "file": "host.c", "command": "cc -c host.c"}]),
                 "buffers.csv": "id,lower,upper,size\na,0,2,4\n",
                 "times.csv": "Time (ms)\n" + "".join(f"{time / 100}\n" for time in times),
                 "latency.txt": "".join(f"{0:8}:{turn:8}:{time:8}\n"
                                        for turn, time in enumerate(times))}
        for name, text in files.items():
            (self.folder / name).write_text(text)

    def run_commands(self, commands):
        for command in commands:
            # The pages name a GPU. Here the CPU stands in for it.
            line = re.sub("cl:1,cl:0 |cl:0,cl:1 ", "cl:0@0,cl:0@1 ", command)
            line = re.sub("cuda:0|cl:1", "cl:0", line)
            # And for its sake, ranges are smaller.
            line = re.sub(r"\b(1024|512)\b", "64", line)
            line = line.replace("--power cl:0=65W:10W", "--power cl:0@0=9W,cl:0@1=65W:10W")
            line = line.replace("*.cu", "model.cu").replace("*.c ", "host.c ")
            words = shlex.split(line, comments=True)
            with self.subTest(command=command):
                result = self.execute(TACTUS, *words[1:], status=None)
                # Status 1 is a verdict, such as a missed deadline, and may go either way here.
                is_verdict = (words[1] in ("loop", "wcet", "classify") or
                              {"--check", "--compare", "--max-peak", "--deadline"} & set(words))
                self.assertIn(result.returncode, (0, 1) if is_verdict else (0,), result.stderr)

    def test_the_commands_of_each_page(self):
        commands = [command for page in PAGES for command in commands_in(page)]
        self.assertGreater(len(commands), 40)
        self.run_commands(commands)

    def test_the_examples_of_each_help(self):
        listing = self.execute(TACTUS, "--help").stdout.split("Is this machine ready:")[1]
        reference = (SOURCE / "docs/commands.md").read_text()
        names = re.findall(r"^  (\w+) ", listing, re.M)
        self.assertGreater(len(names), 10)
        for name in names:
            examples = self.execute(TACTUS, name, "--help").stdout.split("Examples:")[1].strip()
            self.assertIn(f"`tactus {name}", reference)
            self.assertIn(f"tactus {name}", examples)
            self.run_commands(map(str.strip, examples.splitlines()))


class Text(Case):
    def test_each_link_leads_somewhere(self):
        for page in PAGES:
            for file, anchor in re.findall(r"\]\((?!https)([^)# ]*)#?([^) ]*)\)", page.read_text()):
                target = page.parent / file if file else page
                with self.subTest(page=page.name, link=f"{file}#{anchor}"):
                    self.assertTrue(target.exists())
                    if anchor:
                        self.assertIn(anchor, anchors_of(target))

    def test_the_program_of_the_guide_is_the_example_that_is_built(self):
        self.assertIn((SOURCE / "examples/thermostat.cpp").read_text(),
                      (SOURCE / "docs/guide-loop.md").read_text())
