"""The reported total beside what the system shows from outside. Fails if a target is missed.

Usage: memory_bench.py BUILD_FOLDER cpu|gpu|lean...
"""
import collections
import ctypes
import functools
import json
import os
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from measuring import SOURCE, fault, finish, judge, run, select

BUILD = Path(sys.argv[1]).resolve()
TACTUS = BUILD / "bin/tactus"
WORKLOADS = SOURCE / "tests/workloads"
MIB = 1 << 20
RESNET = [sys.executable, WORKLOADS / "torch_resnet.py", "1", "40"]


class Card:
    """The first card, as NVML shows it to this process."""

    class Process(ctypes.Structure):
        _fields_ = [("id", ctypes.c_uint), ("bytes", ctypes.c_uint64), ("rest", ctypes.c_uint64)]

    def __init__(self):
        self.nvml = ctypes.CDLL("libnvidia-ml.so.1")
        self.handle = ctypes.c_void_p()
        self.nvml.nvmlInit_v2()
        self.nvml.nvmlDeviceGetHandleByIndex_v2(0, ctypes.byref(self.handle))

    def used_bytes(self):
        memory = (ctypes.c_uint64 * 3)()
        self.nvml.nvmlDeviceGetMemoryInfo(self.handle, memory)
        return memory[2]

    def bytes_by_process(self):
        count, listed = ctypes.c_uint(64), (self.Process * 64)()
        self.nvml.nvmlDeviceGetComputeRunningProcesses_v3(self.handle, ctypes.byref(count), listed)
        return {entry.id: entry.bytes for entry in listed[:count.value]}


class Watcher:
    """Reads the card with no pause, since a peak may last for less than a millisecond."""

    def __init__(self):
        self.card = Card()
        self.peaks = collections.Counter()
        self.parents = {}
        #: What the whole card has had in use.
        self.levels = set()
        threading.Thread(target=self.watch, daemon=True).start()

    def watch(self):
        while True:
            self.levels.add(self.card.used_bytes())
            for process_id, used in self.card.bytes_by_process().items():
                if process_id not in self.parents:
                    self.parents[process_id] = parent_of(process_id)
                for owner in (process_id, self.parents[process_id]):
                    self.peaks[owner] = max(self.peaks[owner], used)

    def run(self, command):
        """The peak of the command or of its child, and what it wrote."""
        with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                              stderr=subprocess.PIPE, text=True) as process:
            out, errors = process.communicate()
        if process.returncode != 0:
            fault(f"{command} failed: {errors[-500:]}")
        return self.peaks[process.pid], out


@functools.cache
def the_watcher():
    return Watcher()


def parent_of(process_id):
    try:
        return int(Path(f"/proc/{process_id}/stat").read_text().rpartition(")")[2].split()[1])
    except OSError:
        return None


def report_on(trace):
    return json.loads(run([TACTUS, "report", trace, "--json", "-"]).stdout)


def error_of(figure, reference):
    return abs(figure - reference) / max(reference, 1)


def gpu_programs(workers):
    def build(macro):
        run(["nvcc", "-std=c++20", "-arch=native", f"-D{macro}", "-o", macro,
             SOURCE / "tests/hosts/cuda_memory_host.cu"]).check_returncode()

    list(workers.map(build, ("PLAIN", "WITH_DATA", "WITH_MALLOC")))
    parts = ("buffers", "rounding", "pool_slack", "context", "kernel_stacks", "arrays", "graphs",
             "stream_ordered_reserve", "streams", "pinned")
    libraries = [sys.executable, WORKLOADS / "gpu_libraries.py"]
    return {"PyTorch inference": RESNET, "PyTorch training": [*libraries, "training"],
            "PyTorch with a graph": [sys.executable, WORKLOADS / "torch_policy.py", "1000", "200"],
            "CuPy": [*libraries, "cupy"], "cuFFT": [*libraries, "cufft"],
            "OpenCV on OpenCL": [sys.executable, WORKLOADS / "opencv_umat.py", "edges", "100"],
            **{part: ["./PLAIN", part] for part in parts},
            "modules": ["./WITH_DATA", "modules"], "device_heap": ["./WITH_MALLOC", "device_heap"]}


def gpu():
    os.environ["OPENCV_OPENCL_RUNTIME"] = "libOpenCL.so.1"
    for device in json.loads(run([TACTUS, "devices", "--json", "-"]).stdout)["devices"]:
        if device["type"] == "gpu":
            run([TACTUS, "probe", "-d", device["id"], "--sequences", "1"]).check_returncode()
    watcher = the_watcher()

    def compare(name):
        bare, traced = (watcher.run([*wrapper, *programs[name]])[0]
                        for wrapper in ([], [TACTUS, "trace", "-o", f"{name}.trace", "--"]))
        return bare, traced, report_on(f"{name}.trace")

    # NVML counts by process, so they need not take turns.
    with ThreadPoolExecutor(6) as workers:
        programs = gpu_programs(workers)
        results = dict(zip(programs, workers.map(compare, programs)))
    print(f"  {'MiB':24} {'bare':>7} {'traced':>7} {'report':>7} {'unexplained':>12}")
    errors, shares = [], []
    for name, (bare, peak, report) in results.items():
        parts = {part["kind"]: part["bytes"] for part in report["peak_parts"]}
        # Parts that came to too much are as wrong as those that are missing.
        unexplained = parts["unexplained"] + report["measurement"]["excess_bytes"]
        print(f"  {name:24} {bare / MIB:7.0f} {peak / MIB:7.0f} "
              f"{report['peak_device_bytes'] / MIB:7.0f} {unexplained / MIB:12.1f}")
        errors.append(error_of(report["peak_device_bytes"], peak))
        shares.append(unexplained / report["peak_device_bytes"])
    judge("the largest error of the device's share", 100 * max(errors), 1, "%")
    judge("the largest share that is unexplained", 100 * max(shares), 3, "%")


def lean():
    watcher = the_watcher()
    run([TACTUS, "trace", "--", *RESNET]).check_returncode()
    run([TACTUS, "plan"]).check_returncode()
    peaks, digests = {}, set()
    for way, wrapper in {"bare": [], "lean": [TACTUS, "run", "--lean", "--trace", "below", "--"],
                         "lean, with a plan": [TACTUS, "run", "--lean", "--plan", "tactus.plan",
                                               "--"]}.items():
        watcher.levels = set()
        idle = watcher.card.used_bytes()
        digests.add(watcher.run([*wrapper, *RESNET])[1])
        peaks[way] = max(watcher.levels.copy()) - idle
        print(f"  {way}: {peaks[way] / MIB:.0f} MiB of the card")
    if len(digests) != 1:
        fault("the digest")
    judge("the peak with --lean", peaks["lean"] / MIB, 610, "MiB")
    predicted = report_on("tactus.trace")["peak_lean_bytes"] or 0
    measured = report_on("below")["peak_total_bytes"]
    print(f"  by process: {predicted / MIB:.0f} MiB predicted, and {measured / MIB:.0f} measured")
    judge("the error of the prediction", 100 * error_of(predicted, measured), 1, "%")


def resident_peak(command, **environment):
    """In a process that is small, since a child starts with its parent's high-water mark."""
    timed = run(["/usr/bin/time", "-f", "%M", *command], **environment)
    timed.check_returncode()
    return 1024 * int(timed.stderr.split()[-1])


def cpu():
    python = "/usr/bin/python3"
    programs = {"OpenCV arithmetic": [python, WORKLOADS / "opencv_arith.py", "3072", "15"],
                "OpenCV edges": [python, WORKLOADS / "opencv_umat.py", "edges", "20"],
                "PyOpenCL": [python, WORKLOADS / "pyopencl_expr.py", "plain", "500000", "40"],
                "ViennaCL": [BUILD / "tests/viennacl_cg", "100", "10"],
                "CLBlast": [BUILD / "tests/clblast_gemm", "1001", "8"]}
    os.environ["OPENCV_OPENCL_DEVICE"] = ":CPU:"
    print(f"  {'MiB':24} {'bare':>7} {'traced':>7} {'report':>7}")
    errors = []
    for name, command in programs.items():
        with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as other:
            for cache in ("cold", "warm"):
                bare = resident_peak(command, XDG_CACHE_HOME=one)
                traced = resident_peak([TACTUS, "trace", "--", *command], XDG_CACHE_HOME=other)
                total = report_on("tactus.trace")["peak_total_bytes"]
                print(f"  {name + ', ' + cache:24} {bare / MIB:7.0f} {traced / MIB:7.0f} "
                      f"{total / MIB:7.0f}")
                errors.append((error_of(total, traced), error_of(total, bare)))
    judge("the largest error beside the traced run's own peak", 100 * max(errors)[0], 5, "%")
    judge("beside a bare run's", 100 * max(error for _, error in errors), 5, "%")


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    os.environ["XDG_CACHE_HOME"] = f"{folder}/cache"
    # Where PyTorch's folder cannot be written, each process would compile its modules again.
    os.environ.setdefault("PYTHONPYCACHEPREFIX", f"{folder}/compiled")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    parts = {"cpu": cpu, "gpu": gpu, "lean": lean}
    for part in select(sys.argv[2:], parts, default=[]):
        parts[part]()
finish()
