"""tactus classify beside Nsight Compute, and its pairs beside their real times. Needs a GPU.

Usage: classify_bench.py TACTUS [tuned] [held-out] [pairs] [batch]    (default: all)
"""
import csv
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from measuring import finish, judge, select

TACTUS = str(Path(sys.argv[1]).resolve())
SOURCE = str(Path(__file__).resolve().with_name("bottlenecks.cl"))
LARGE = 1 << 26
WIDE = 1 << 21
# A kernel's name, its range and its size.
TUNED = [("polynomial", WIDE, 2000), ("logistic64", WIDE, 1000), ("xorshift", WIDE, 1000),
         ("waves", WIDE, 300), ("stream", WIDE, LARGE), ("reread", WIDE, 200),
         ("bank_conflicts", WIDE, 200), ("chase", 1024, 1000), ("gemm", [1024, 1024], 1024),
         ("tiled_gemm", [2048, 2048], 2048), ("transpose", [8192, 8192], 8192),
         ("nbody", 1 << 19, 4096), ("heat", [8192, 8192], 8192), ("option_prices", WIDE, 20),
         ("gather", 1 << 24, 0)]
HELD_OUT = [("julia", WIDE, 1000), ("lorenz", WIDE, 500), ("tea_cipher", WIDE, 500),
            ("crc", WIDE, 1000), ("fourier_sum", WIDE, 500), ("dot_product", 1 << 19, LARGE),
            ("adam_step", LARGE, 0), ("convolve", [4096, 4096], 4096),
            ("gram", [1024, 1024], 1024), ("fir_filter", 1 << 23, 256),
            ("tridiagonal", 2048, 1024), ("iir_filter", 64, 20000), ("prefix_sums", WIDE, 64),
            ("row_products", 1 << 17, 512), ("newton_roots", WIDE, 100),
            ("butterflies", LARGE // 2, LARGE // 2)]
# The model of pairs was fitted to the first of these.
MIXED = [("polynomial", 6000), ("logistic64", 3500), ("lorenz", 900), ("waves", 900),
         ("fourier_sum", 900), ("tea_cipher", 900), ("stream", 4 * LARGE),
         ("dot_product", 4 * LARGE)]
OTHERS = [("julia", 2500), ("xorshift", 1500), ("crc", 2000), ("option_prices", 40),
          ("nbody", 1200), ("bank_conflicts", 400), ("reread", 700)]
OF_PEAK = ".avg.pct_of_peak_sustained_elapsed"
METRICS = {"fp32": "sm__pipe_fma_cycles_active" + OF_PEAK,
           "fp64": "sm__inst_executed_pipe_fp64" + OF_PEAK,
           "integer": "sm__pipe_alu_cycles_active" + OF_PEAK,
           "special": "sm__inst_executed_pipe_xu" + OF_PEAK,
           "issue": "sm__issue_active" + OF_PEAK, "global": "gpu__dram_throughput" + OF_PEAK,
           "cache": "lts__throughput" + OF_PEAK, "near": "l1tex__throughput" + OF_PEAK,
           "local_passes": "l1tex__data_pipe_lsu_wavefronts_mem_shared.sum",
           "passes": "l1tex__data_pipe_lsu_wavefronts.sum"}
CLASSES = {"global": "memory", "cache": "memory", "local": "memory", "dependency": "latency"}
FOLDER = tempfile.TemporaryDirectory()


def save_spec(buffers, kernels):
    path = Path(FOLDER.name) / "spec.json"
    path.write_text(json.dumps({"source": SOURCE, "devices": "cuda:0", "buffers": buffers,
                                "kernels": kernels, "warm_up_steps": 0}))
    return str(path)


def launch(name, size, *arguments):
    local = [16, 16] if isinstance(size, list) else min(size, 256)
    return {"name": name, "global": size, "local": local, "arguments": arguments}


def tactus(*arguments):
    result = subprocess.run([TACTUS, *arguments, "--json", "-"], text=True, capture_output=True)
    if result.returncode != 0:
        sys.exit(result.stderr)
    return json.loads(result.stdout)


def counted_shares(spec):
    """By kernel, from its last launch. The card's clocks are left alone."""
    text = subprocess.run(
        ["ncu", "--csv", "--clock-control", "none", "--cache-control", "none", "--metrics",
         ",".join(METRICS.values()), TACTUS, "loop", spec, "--technique", "copy", "--steps", "1"],
        check=True, text=True, stdout=subprocess.PIPE).stdout
    names = {metric: name for name, metric in METRICS.items()}
    kernels = {}
    for row in csv.DictReader(line for line in text.splitlines() if line.startswith('"')):
        value = float(row["Metric Value"].replace(",", ""))
        kernels.setdefault(row["Kernel Name"], {})[names[row["Metric Name"]]] = value / 100
    for shares in kernels.values():
        # Local memory and the nearest cache are one unit. It counts for the one that uses it more.
        near = shares.pop("near")
        is_local = 2 * shares.pop("local_passes") > shares.pop("passes")
        shares["local"] = near if is_local else 0
        shares["cache"] = max(shares["cache"], 0 if is_local else near)
    return kernels


def resource_by(shares):
    """The fullest unit. All that comes from memory passes through the caches, so they count only
    where memory is not near its own ceiling."""
    if max(shares.values()) < 0.6:
        return "dependency"
    left_out = ("issue", "cache") if shares["global"] >= 0.6 else ("issue",)
    return max((name for name in shares if name not in left_out), key=shares.get)


def classes(title, cases):
    """Whether each agrees, down to the resource."""
    buffers = [{"name": name, "role": "state", "count": LARGE, "initial": 1}
               for name in ("a", "b", "out")]
    buffers.append({"name": "indices", "role": "state", "count": LARGE, "type": "uint"})
    kernels = [launch("shuffle_indices", LARGE, "indices", LARGE - 1)]
    for name, size, n in cases:
        kernels.append(launch(name, size, "indices" if name in ("chase", "gather") else "a", "b",
                              "out", n))
    ours = tactus("classify", save_spec(buffers, kernels))
    # Twice, so that the caches are as warm as in our own timing.
    theirs = counted_shares(save_spec(buffers, [each for each in kernels for _ in range(2)]))
    agreements = []
    same_class = 0
    for kernel in ours["kernels"][1:]:
        counted = theirs[kernel["name"]]
        agreements.append(kernel["resource"] == resource_by(counted))
        same_class += kernel["class"] == CLASSES.get(resource_by(counted), "compute")
        if not agreements[-1]:
            print(f"  {kernel['name']}: {kernel['resource']}, against {resource_by(counted)}")
            print("   ", *(f"{name} {kernel['shares'][name]:.0%}/{counted[name]:.0%}"
                           for name in counted))
    print(f"{title}: {sum(agreements)} of {len(agreements)} agree on the resource, and "
          f"{same_class} on the class")
    return agreements


def batch(items, cases=MIXED):
    """Kernels of about a millisecond, whose work does not depend on `items`."""
    size = max(WIDE, *(n for _, n in cases))
    buffers = [{"name": name, "role": "constant", "count": size, "initial": 1} for name in "ab"]
    buffers += [{"name": name, "role": "state", "count": n if name == "stream" else items}
                for name, n in cases]
    return save_spec(buffers, [launch(name, items, "a", "b", name,
                                      n if n >= LARGE else n * WIDE // items) for name, n in cases])


def half_the_card():
    card = next(each for each in tactus("devices")["devices"] if each["id"] == "cuda:0")
    return 1024 * card["compute_units"]


def pairs():
    half, full = half_the_card(), WIDE
    for title, items, cases in [("leave half the card", half, MIXED), ("fill it", full, OTHERS),
                                ("leave half, and were not fitted to", half, OTHERS)]:
        found = tactus("classify", batch(items, cases), "--measure-pairs")["pairs"]
        errors = [abs(pair["gain"] / pair["measured_gain"] - 1) for pair in found]
        print(f"{len(found)} pairs that {title}: the largest error is {max(errors):.2f}")
        judge("median error of the predicted gain", statistics.median(errors), 0.15, "")


def mixed_batch():
    half, full = half_the_card(), WIDE
    steps = ["--steps", "30", "--technique"]
    paired, in_turn, filling = (
        tactus("loop", batch(items), *steps, technique)["latency_us"]["p50"]
        for items, technique in [(half, "scheduled"), (half, "copy"), (full, "copy")])
    print(f"a batch: {paired:.0f} us paired, {in_turn:.0f} us in turn, and {filling:.0f} us in "
          "turn with launches that fill the card")
    judge("paired over in turn", paired / in_turn, 1 / 1.4, "")


PARTS = select(sys.argv[2:], ["tuned", "held-out", "pairs", "batch"])
AGREEMENTS = [agrees for name, cases in [("tuned", TUNED), ("held-out", HELD_OUT)]
              if name in PARTS for agrees in classes(name, cases)]
if AGREEMENTS:
    judge("share of resources that differ", 1 - statistics.mean(AGREEMENTS), 0.10, "")
if "pairs" in PARTS:
    pairs()
if "batch" in PARTS:
    mixed_batch()
finish()
