"""How many launches of real programs are split over two cores. Fails if an output changes.

Usage: coverage_bench.py BUILD_FOLDER
"""
import json
import os
import sys
import tempfile
from pathlib import Path

from measuring import fault, finish, run
from workloads import workloads

BUILD = Path(sys.argv[1]).resolve()
ONE_CORE = {"POCL_MAX_PTHREAD_COUNT": "1", "POCL_CPU_MAX_CU_COUNT": "1"}

with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    print(f"{'':14}{'launches':>9}{'--always-split':>16}{'--split':>9}")
    for name, workload in workloads(BUILD).items():
        # PoCL's parts of a device have no images.
        devices = "cl:0,cl:0@1" if name == "ffmpeg" else "cl:0@0,cl:0@1"
        # ViennaCL orders its sums by the number of cores, so the bare run sees as many as a part.
        bare = run(workload["command"], **({} if name == "ffmpeg" else ONE_CORE))
        counts = []
        for option in ("--always-split", "--split"):
            spread = run([BUILD / "bin/tactus", "run", "--devices", devices, option,
                          "--json", "run.json", "--", *workload["command"]])
            if (spread.returncode, spread.stdout) != (0, bare.stdout):
                fault(f"the output of {name} with {option}")
            counts.append(json.loads(Path("run.json").read_text()))
        always, chosen = (count["launches_split"] for count in counts)
        print(f"{name:14}{counts[0]['launches']:9}{always:16}{chosen:9}")
finish()
