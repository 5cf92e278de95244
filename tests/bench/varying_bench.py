"""OpenCL programs whose sizes or orders of release vary. Fails if a target is missed.

Usage: varying_bench.py BUILD_FOLDER    It takes the first device, and a Python that has OpenCV.
"""
import json
import os
import sys
import tempfile
from pathlib import Path

from measuring import SOURCE, count_faults, fault, finish, judge, run

BUILD = Path(sys.argv[1]).resolve()


def tactus(command, *arguments):
    """Gives its JSON, with what the program printed."""
    done = run([BUILD / "bin/tactus", command, "--json", "result.json", *arguments])
    if done.returncode != 0:
        sys.exit(done.stderr)
    return {**json.loads(Path("result.json").read_text()), "stdout": done.stdout}


def point_cloud():
    program = BUILD / "tests/point_cloud"
    tactus("trace", "--", program, "1", "200")
    tactus("plan", "--headroom", "10%")
    longer = [program, "2", "2000"]
    expected = tactus("trace", "--", *longer)["stdout"]
    live_bytes = tactus("report")["peak_requested_bytes"]
    planned = tactus("run", "--plan", "tactus.plan", "--trace", "below", "--", *longer)
    learned = tactus("run", "--", *longer)
    if {planned["stdout"], learned["stdout"]} != {expected}:
        fault("point_cloud's result")
    judge("point_cloud: driver allocations with a plan",
          tactus("report", "below")["driver_allocations"], 1, "")
    judge("  its pool over the peak of live bytes", planned["pool_bytes"] / live_bytes, 1.2, "")
    judge("  with no plan", learned["pool_bytes"] / live_bytes, 1.25, "")


def farneback():
    os.environ["OPENCV_OPENCL_DEVICE"] = ":CPU:"
    program = [sys.executable, SOURCE / "tests/workloads/opencv_farneback.py"]
    expected = tactus("trace", "--", *program)["stdout"]
    tactus("plan", "--headroom", "10%")
    runs = [tactus("run", "--plan", "tactus.plan", "--strict", "--", *program) for _ in range(20)]
    count_faults("Farneback: of 20 runs under --strict, those that fail",
                 sum(done["refused"] > 0 or done["stdout"] != expected for done in runs))


def ffmpeg():
    def chain(frames):
        filters = "avgblur_opencl=2,unsharp_opencl,sobel_opencl,transpose_opencl"
        return ["ffmpeg", "-nostdin", "-v", "error", "-init_hw_device", "opencl=cl:0.0",
                "-filter_hw_device", "cl", "-f", "lavfi", "-i", "testsrc=size=640x360",
                "-frames:v", frames, "-vf", f"format=yuv420p,hwupload,{filters},hwdownload,"
                "format=yuv420p", "-f", "framemd5", "-"]

    tactus("trace", "--", *chain("5"))
    tactus("plan")
    done = tactus("run", "--plan", "tactus.plan", "--", *chain("50"))
    if done["stdout"] != run(chain("50")).stdout:
        fault("FFmpeg's result")
    judge("FFmpeg: requests that the plan's objects did not serve",
          done["misses"] + sum(done["passed_through"].values()), 0, "")


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    point_cloud()
    farneback()
    ffmpeg()
finish()
