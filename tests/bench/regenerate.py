"""Runs the commands in a page's console blocks, and replaces each block's output.

Usage: regenerate.py PAGE BUILD_FOLDER [WORD]...
Only commands that name the build folder are run. $GPU is the first OpenCL device that is a GPU.
After `<!-- shows: PATTERN -->` a block gets only the lines that match, and every missed target.
A block names its hardware unless the page's table of machines gives the same for that build folder.
"""
import json
import os
import platform
import re
import subprocess
import sys
import time
from pathlib import Path

from headlines import with_table
from measuring import MISSED_A_TARGET, refuse

BLOCK = re.compile(r"^(?:<!-- shows: (.*) -->\n)?```console\n\$ (.*)\n(?:.*\n)*?```$", re.MULTILINE)


def devices_of(build):
    listing = subprocess.check_output([f"{build}/bin/tactus", "devices", "--json", "-"])
    return json.loads(listing)["devices"]


def hardware(devices):
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    host = f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}"
    device = next((device for device in devices if device["type"] == "gpu"), devices[0])
    name = device["name"] if device["type"] == "gpu" else device["platform"]
    name = name.replace("Portable Computing Language", "PoCL")
    return f"{host}; {name} {device['driver_version']}"


def block_of(pattern, command, heading, output):
    lines = [line.rstrip() for line in output.splitlines()
             if re.search(pattern, line) or "MISSED" in line]
    comment = f"<!-- shows: {pattern} -->\n" if pattern else ""
    return comment + "\n".join(["```console", f"$ {command}", *heading, *lines, "```"])


def regenerate(page, pattern, command, heading):
    """Gives the command's status. One that breaks leaves its block as it was."""
    print(f"$ {command}", flush=True)
    started = time.monotonic()
    done = subprocess.run(["bash", "-c", command], stdin=subprocess.DEVNULL, capture_output=True,
                          text=True)
    print(f"{done.stdout}{done.stderr}({time.monotonic() - started:.0f} s)\n", flush=True)
    if done.returncode in (0, MISSED_A_TARGET):
        block = block_of(pattern, command, heading, done.stdout)
        text = BLOCK.sub(lambda old: block if old[2] == command else old[0], page.read_text())
        page.write_text(with_table(text))
    else:
        print("It failed, so its figures are as they were.\n")
    return done.returncode


def main(page, build, *words):
    devices = devices_of(build)
    os.environ["GPU"] = next((device["id"] for device in devices if device["type"] == "gpu"), "")
    blocks = [(pattern, command) for pattern, command in BLOCK.findall(Path(page).read_text())
              if build in command and any(word in command for word in words or [""])]
    for word in words or [build]:
        if not any(word in command for _, command in blocks):
            refuse(f"no command of {page} for {build} has '{word}'")
    machine = hardware(devices)
    heading = [] if f"| `{build}` | {machine} |" in Path(page).read_text() else [f"# {machine}"]
    statuses = {regenerate(Path(page), *block, heading) for block in blocks}
    return max(statuses) if statuses <= {0, MISSED_A_TARGET} else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
