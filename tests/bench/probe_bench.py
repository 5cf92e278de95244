"""The probe's targets, on every kind of memory of every device. Fails if one is missed.

Usage: probe_bench.py TACTUS [DEVICE]...
"""
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measuring import MISSED_A_TARGET, select

MIB = 1 << 20
MOST_SECONDS = 10
LEAST_EXACT_OF_100 = 95
KINDS = {"cl": ["buffer", "alloc-host-ptr", "svm", "image"],
         "cuda": ["device", "pinned", "managed", "stream-ordered", "pitched"]}
EXACT_ON_A_GPU = {"device", "pinned", "buffer"}


def run(tactus, *arguments):
    result = subprocess.run([tactus, *arguments, "--json", "-"], capture_output=True, text=True)
    if result.returncode not in (0, 1):
        sys.exit(result.stderr)
    return json.loads(result.stdout)


def measure(tactus, device, kind, folder):
    """Prints the kind's row, and gives the targets that it misses."""
    probe = ["probe", "-d", device["id"], "--kind", kind]
    first, second = folder / "first.profile", folder / "second.profile"
    started = time.monotonic()
    run(tactus, *probe, "-o", first)
    seconds = time.monotonic() - started
    profile = run(tactus, *probe, "-o", second, "--sequences", "100")
    changes = run(tactus, "probe", "--compare", first, second)["differences"]
    check = profile["validation"]
    if check["sequences"] == 0:
        return [f"no validation: {profile['evidence']}"]
    print(f"{device['id']:7} {kind:15} {seconds:5.1f} s  {'differ' if changes else 'agree':6}  "
          f"{check['exact_peaks']:3} of {check['sequences']} exact  "
          f"worst peak {check['predicted_peak_bytes'] / MIB:.1f} for "
          f"{check['peak_bytes'] / MIB:.1f} MiB  "
          f"largest error {check['max_error_bytes'] / MIB:.1f} MiB", flush=True)
    targets = {f"under {MOST_SECONDS} s": seconds < MOST_SECONDS,
               f"two runs agree: {changes}": not changes,
               "undisturbed": not profile["disturbed"]}
    if device["type"] == "gpu" and kind in EXACT_ON_A_GPU:
        targets["exact peaks"] = check["exact_peaks"] >= LEAST_EXACT_OF_100
        targets["within one pool"] = check["max_peak_error_bytes"] <= profile["pool_bytes"]
    return [f"{target} (seed {check['seed']})" for target, is_met in targets.items() if not is_met]


def main():
    tactus, *names = sys.argv[1:]
    missed = []
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_CACHE_HOME"] = folder
        devices = {device["id"]: device for device in run(tactus, "devices")["devices"]}
        for name in select(names, devices):
            for kind in KINDS[name.split(":")[0]]:
                missed += [f"{name} {kind}: {target}"
                           for target in measure(tactus, devices[name], kind, Path(folder))]
    for line in missed:
        print("MISSED:", line)
    return MISSED_A_TARGET if missed else 0


if __name__ == "__main__":
    sys.exit(main())
