"""Input beyond the limits of docs/formats.md is refused, with little memory and without a shell."""
import json
import resource
import struct

from harness import SANITIZED, Case, has_target, sample

GIB = 1 << 30


def cap_memory():
    # A sanitizer's own mappings are far larger than any cap.
    if not SANITIZED:
        resource.setrlimit(resource.RLIMIT_DATA, (GIB // 2, GIB // 2))


class Limits(Case):
    def refuse(self, cause, content, command, *options, name="in.json"):
        (self.folder / name).write_text(content)
        self.assertRefused(cause, command, name, *options, preexec_fn=cap_memory)

    def test_huge_files(self):
        cases = {"2 GiB": ["wcet", "huge.csv"], "256 MiB": ["plan", "huge.csv", "-o", "out.csv"],
                 "JSON files": ["schedule", "huge.csv"]}
        if has_target("tactus_clang"):
            cases["16 MiB"] = ["analyze", "huge.csv"]
        with open(self.folder / "huge.csv", "w") as file:
            file.write("id,lower,upper,size\n" * 1000)
            file.truncate(3 * GIB)
        for cause, arguments in cases.items():
            self.assertRefused(cause, *arguments, preexec_fn=cap_memory)

    def test_endless_files(self):
        analysis = ["analyze"] if has_target("tactus_clang") else []
        for command in ("wcet", "schedule", "loop", *analysis):
            self.assertRefused("/dev/zero", command, "/dev/zero", preexec_fn=cap_memory)

    def test_deep_and_wide_json(self):
        for command in ("schedule", "loop"):
            self.refuse("64", '{"tasks": ' + "[" * 1_000_000, command)
            self.refuse("1000", json.dumps({f"k{key}": 0 for key in range(100_000)}), command)

    def test_json_that_would_not_fit_in_memory(self):
        if SANITIZED:
            self.skipTest("a sanitized program cannot run under a memory cap")
        self.refuse("of memory to read", '{"tasks": [%s{}]}' % ('{"a":1},' * 4_000_000), "schedule")

    def test_a_long_row(self):
        self.refuse("1 MiB", "t\n" + "1," * 5_000_000, "wcet", name="in.csv")

    def test_kernels_that_nest_or_expand_without_bound(self):
        self.need_clang()
        nested = "kernel void k(global int* a) { *a = %s1%s; }" % ("(" * 100_000, ")" * 100_000)
        self.refuse("nest", nested, "analyze", name="in.cl")
        self.refuse("nest", '#include "in.cl"\n', "analyze", name="in.cl")

    def test_a_newer_version_is_refused_by_name(self):
        commands = {"v2.profile": ["probe", "--show"], "v1.graph": ["schedule"],
                    "v1.schedule": ["schedule", sample("v1.graph"), "--check"],
                    "v2.plan": ["run", "--plan"], "v4.trace": ["report"], "v1.samples": ["wcet"]}
        for name, command in commands.items():
            content = sample(name).read_bytes()
            if name == "v4.trace":
                content = content[:16] + struct.pack("<I", 99) + content[20:]
            elif name == "v1.samples":
                content = content.replace(b"tactus-samples 1", b"tactus-samples 99")
            else:
                content = json.dumps({**json.loads(content), "version": 99, "new": 1}).encode()
            (self.folder / name).write_bytes(content)
            program = ["--", "true"] if command[0] == "run" else []
            message = self.tactus(*command, name, *program, status=2).stderr
            self.assertRegex(message, f"{name}.*version 99")

    def test_a_wrapped_command_meets_no_shell(self):
        words = ["$(touch made)", "; touch made", "*", "a  b", "", "[x,y]"]
        for command in ("trace", "run"):
            printed = self.tactus(command, "--", "printf", "%s\n", *words).stdout
            self.assertEqual(printed.splitlines(), words)
        # execvp would hand a file with no #! line to the shell.
        (self.folder / "script").write_text("touch made\n")
        (self.folder / "script").chmod(0o755)
        self.tactus("trace", "--", "./script", status=2)
        self.assertFalse((self.folder / "made").exists())
