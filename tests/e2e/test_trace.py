import os
import resource
import shutil
import signal
import subprocess

from harness import (BUILD, MIB, TACTUS, Case, host, hosts_take_layers, line_of, needs_plain_build,
                     sample)

EVERY_KIND = host("trace_host", "every_kind")


class Trace(Case):
    def test_counts_every_kind_of_allocation(self):
        report = self.report_of(EVERY_KIND)
        svm = {} if self.is_on_llvmpipe() else {"svm": 1}
        self.assertEqual({kind: count for kind, count in report["allocations_by_kind"].items()
                          if count}, {"buffer": 2, "sub_buffer": 1, "image": 1, **svm})
        self.assertEqual(report["peak_requested_bytes"], 4096 + 8192 + 2048 + 1024 * len(svm))
        self.assertEqual((report["leaked_bytes"], report["lost_events"]), (4096, 0))
        self.assertIsNone(report["peak_real_bytes"])
        self.assertIn("tactus probe", report["notes"][0])
        charged = self.tactus("report", "--profile", sample("v1.profile")).json
        self.assertEqual(charged["peak_real_bytes"], 2 * MIB)

    def test_names_call_sites_and_their_commands(self):
        report = self.report_of(EVERY_KIND)
        leak_line = line_of("trace_host.cpp", "leak")
        [leak] = [finding for finding in report["findings"] if finding["kind"] == "leak"]
        self.assertEqual(leak["frames"][0]["line"], leak_line)
        commands = {site["frames"][0]["line"]: site["commands"] for site in report["call_sites"]}
        self.assertEqual(commands[leak_line], {"add_late": 1, "clEnqueueFillBuffer": 1})
        self.assertEqual(commands.get(line_of("trace_host.cpp", "svm")),
                         None if self.is_on_llvmpipe() else {"clEnqueueSVMMemFill": 1})
        self.assertIn(f"every_kind at trace_host.cpp:{leak_line}",
                      self.tactus("report").stdout)

    def test_sees_each_call_once_however_the_program_finds_opencl(self):
        ways = {"auto": "preload", "preload": "preload"}
        if hosts_take_layers():
            ways.update(auto="layer", layer="layer")
        programs = [(EVERY_KIND, 4 if self.is_on_llvmpipe() else 5),
                    (host("dlopen_host", "loader", "libOpenCL.so.1"), 1),
                    (host("dlopen_host", "loader", "libOpenCL.so"), 1),
                    (host("dlopen_host", "plugin", BUILD / "tests/libhost_plugin.so"), 1)]
        for command, allocations in programs:
            for via in ways:
                with self.subTest(command=command, via=via):
                    report = self.report_of(command, "--via", via)
                    self.assertEqual(report["allocations"], allocations)
                    if command is EVERY_KIND:
                        self.assertEqual(report["processes"][0]["via"], ways[via])

    def test_a_killed_program_leaves_its_trace(self):
        report = self.report_of(host("trace_host", "killed"), status=-signal.SIGKILL)
        self.assertEqual(report["allocations"], 10)
        self.assertIn("killed by signal 9", report["notes"][0])

    def start_waiting_program(self):
        process = subprocess.Popen([TACTUS, "trace", "--", *host("trace_host", "waits")],
                                   cwd=self.folder, env=self.environment, stdout=subprocess.PIPE,
                                   stderr=subprocess.DEVNULL, start_new_session=True)
        self.addCleanup(process.stdout.close)
        self.assertEqual(process.stdout.readline(), b"ready\n")
        return process

    def test_killing_tactus_too_leaves_the_trace(self):
        process = self.start_waiting_program()
        self.assertRefused("another run", "trace", "--", *EVERY_KIND)
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        self.assertEqual(self.tactus("report").json["allocations"], 10)

    def test_a_signal_to_tactus_reaches_the_program(self):
        process = self.start_waiting_program()
        process.terminate()
        self.assertEqual(process.wait(60), -signal.SIGTERM)
        self.assertIn("killed by signal 15", self.tactus("report").stdout)

    def test_awkward_programs_run_unchanged_and_are_counted(self):
        counts = {"threads": [8000], "execs": [10, 10], "has_a_child": [10, 10], "throws": [10],
                  "exits_at_once": [10], "calls_after_main": [10], "null_and_refused": [10]}
        for scenario, expected in counts.items():
            with self.subTest(scenario=scenario):
                command = host("hostile_host", scenario)
                self.assertEqual(self.tactus("trace", "--", *command).stdout,
                                 self.execute(*command).stdout)
                report = self.tactus("report").json
                self.assertEqual([process["allocations"] for process in report["processes"]],
                                 expected)
                self.assertEqual((report["leaked_bytes"], report["commands"]), (0, 0))

    def test_properties_host_pointers_maps_and_a_vendors_allocator(self):
        for via in ("auto", "preload"):
            traced = self.tactus("trace", "--via", via, "--",
                                 *host("hostile_host", "other_ways_in"))
            self.assertEqual("vendor" in traced.stdout, "NVIDIA" in self.device()["platform"])
            report = self.tactus("report").json
            self.assertEqual(report["allocations"], 3 + ("vendor" in traced.stdout))
            self.assertEqual([report["operations_by_kind"][kind] for kind in ("map", "unmap")],
                             [1, 1])

    def test_a_forked_child_has_its_own_records(self):
        report = self.report_of(host("trace_host", "forks"))
        self.assertEqual([process["allocations"] for process in report["processes"]], [20, 1])

    @needs_plain_build
    def test_processes_in_turn_share_one_file_and_do_not_add_their_peaks(self):
        report = self.report_of(["sh", "-c", '"$@" && "$@"', "sh", *EVERY_KIND])
        self.assertEqual((report["allocations"], report["peak_requested_bytes"]),
                         (8, 14336) if self.is_on_llvmpipe() else (10, 15360))
        self.assertFalse((self.folder / "tactus.trace.parts").exists())

    @needs_plain_build
    def test_streams_arguments_and_status_are_the_programs(self):
        script = 'cat; printf "%s|" "$@"; echo warning >&2; exit 7'
        words = ["[a,b]", "", "--json", "$HOME"]
        result = self.tactus("trace", "--", "sh", "-c", script, "sh", *words, input="in ", status=7)
        self.assertEqual(result.stdout, "in [a,b]||--json|$HOME|")
        self.assertTrue(result.stderr.startswith("warning\n"))

    @needs_plain_build
    def test_says_loudly_when_nothing_was_intercepted(self):
        for arguments in (["trace", "--", "true"], ["report"], ["run", "--", "true"]):
            result = self.tactus(*arguments)
            self.assertIn("NOTHING WAS INTERCEPTED", result.stderr)
            self.assertFalse(result.json["intercepted"])
        self.assertRefused("nothing was intercepted", "plan")

    def test_a_trace_that_cannot_grow_does_not_stop_the_program(self):
        def limit_file_size():
            resource.setrlimit(resource.RLIMIT_FSIZE, (MIB + 4096, MIB + 4096))

        # Mesa's cache of compiled kernels would run into the limit too.
        self.environment["MESA_SHADER_CACHE_DISABLE"] = "true"
        result = self.tactus("trace", "--", *host("trace_host", "many"), preexec_fn=limit_file_size)
        self.assertEqual(result.stdout, "done\n")
        self.assertGreater(self.tactus("report").json["lost_events"], 0)

    def test_a_rebuilt_program_gets_no_wrong_lines(self):
        program = self.folder / "program"
        shutil.copy(EVERY_KIND[0], program)
        self.tactus("trace", "--", program, "every_kind")
        # As a linker does: the old file may still count as busy just after it has run.
        program.unlink()
        shutil.copy(host("order_host")[0], program)
        report = self.tactus("report")
        self.assertIn("was rebuilt", report.stdout)
        self.assertNotIn(".cpp:", report.stdout)

    @needs_plain_build
    def test_the_injected_library_exports_only_entry_points(self):
        [library] = BUILD.glob("lib*/**/libtactus_inject.so")
        symbols = self.execute("nm", "-D", "--defined-only", library).stdout.split()[2::3]
        self.assertEqual({name for name in symbols if not name.startswith(("cl", "cu"))},
                         {"__gmon_start__", "dlsym", "InitializeInjectionNvtx2",
                          "tactus_mark_range"})
        self.assertNotRegex(self.execute("ldd", library).stdout, "stdc|unwind|gcc_s|fmt|OpenCL")
