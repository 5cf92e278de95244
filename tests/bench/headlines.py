"""Makes the table at the top of docs/performance.md from the measurements below it."""
import re

TABLE = re.compile(r"^\| Capability .*\n(?:\|.*\n)+", re.MULTILINE)
NUMBER = r"\s+([\d.]+(?: [a-zA-Z%]+)?)"
# What is measured, its peer, its section, and a pattern whose first match there is the figure.
# The target is on the figure's line, unless it is given last.
ROWS = [
    ("The error of a program's total memory", "NVML, read from outside", "The whole memory",
     "the largest error of the device's share" + NUMBER),
    ("Peaks that the probe predicts to the byte", "The driver's counter", "Probing",
     r"cuda:0  device .* (\d+ of 100) exact", "at least 95"),
    ("Late frames that get the wrong cause", "Planted delays", "Late frames",
     "with another cause" + NUMBER),
    ("The cost of tracing a CUDA allocation", "heaptrack, whose cost is the target", "Tracing",
     "against heaptrack's for malloc" + NUMBER),
    ("A step of ResNet-50 from the pool, over the peer's", "PyTorch's own pool", "Pooling",
     "a step under Tactus, over one with its pool" + NUMBER),
    ("The time to pack MiniMalloc's problem F, at worst", "None", "Planning",
     "F, told the capacity.* worst seed" + NUMBER),
    ("A rewritten controller's step, over the peer's", "The code as generated", "Rewriting",
     "over as generated" + NUMBER),
    ("How many times as fast a control step is", "Copy, launch and copy on CUDA",
     "One control step", "copy-launch-copy over auto" + NUMBER),
    ("The same, beside the best alternative", "A CUDA graph", "One control step",
     "a CUDA graph over auto" + NUMBER),
    ("A step of cuBLAS and a kernel, over the peer's", "Holoscan's method", "Your own work",
     "over the WHILE node's median" + NUMBER),
    ("An urgent task's p99 beside a long kernel", "None", "Slicing",
     "the urgent p99 as Tactus chooses" + NUMBER),
    ("A policy's p99 beside ResNet-50", "Plain MPS; the target is 0.6 times its p99",
     "Sharing a card", "the policy's p99" + NUMBER),
    ("Bounds at 1e-9 that cover an exponential tail", "The true quantile", "Probabilistic bounds",
     r"\nexponential\s+([\d.]+%)", "at least 95"),
    ("A launch split over two cores, over the peer's", "One core", "Several devices",
     "time split over that on one core" + NUMBER),
    ("A task graph's step, over the peer's", "StarPU", "Many kernels",
     "makespan over StarPU's" + NUMBER),
    ("The share of bottlenecks that differ from the peer's", "Nsight Compute", "Many kernels",
     "share of resources that differ" + NUMBER),
    ("Allocations of 10 million that the pool does not serve", "None", "Endurance",
     "not pooled" + NUMBER),
]


def row_of(page, capability, peer, section, pattern, target=None):
    text = page.split(f"\n## {section}\n")[1].split("\n## ")[0]
    figure, rest = re.search(pattern + "(.*)", text).groups()
    target = target or re.search(r"\((at [^)]*)\)", rest)[1]
    unit = re.search(r" ?(%|[mun]?s)$", figure)
    target += unit[0] if unit else ""
    verdict = ", **missed**" if "MISSED" in rest else ""
    link = f"[{capability}](#{section.lower().replace(' ', '-')})"
    is_first = capability == next(row[0] for row in ROWS if row[2] == section)
    misses = len(re.findall("  MISSED$", text, re.MULTILINE)) if is_first else "As above"
    return f"| {link} | {peer} | {figure} | {target}{verdict} | {misses} |\n"


def with_table(page):
    head = "| Capability | Peer | Figure | Target | Misses in its section |\n" + "|---" * 5 + "|\n"
    return TABLE.sub(lambda _: head + "".join(row_of(page, *row) for row in ROWS), page)
