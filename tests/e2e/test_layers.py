"""In every folder, includes follow the order that docs/architecture.md gives."""
import graphlib
import re
import unittest
from collections import defaultdict
from pathlib import Path

from harness import SOURCE


def read_orders():
    """For each folder, the rank of each entry. A higher one may use a lower one."""
    page = (SOURCE / "docs/architecture.md").read_text()
    block = re.search(r"^```order\n(.*?)^```", page, re.MULTILINE | re.DOTALL)[1]
    orders = {}
    for folder, order in re.findall(r"^(\S+):(.*(?:\n .*)*)", block, re.MULTILINE):
        orders[Path(folder)] = {name: -depth for depth, peers in enumerate(order.split(">"))
                                for name in peers.split()}
    return orders


ORDERS = read_orders()
TOPS = list(ORDERS[Path()])


def sources():
    return [file for top in TOPS for file in sorted((SOURCE / top).rglob("*"))
            if file.suffix in (".c", ".cpp", ".h", ".hpp", ".inc")]


def entries_on_the_way_to(file):
    """Each folder above it, with the entry that leads on. `*` is a folder's own files."""
    names = file.parent.parts
    return [(Path(*names[:depth]), name) for depth, name in enumerate([*names, "*"])]


def may_include(file, header):
    for (folder, user), (_, used) in zip(entries_on_the_way_to(file),
                                         entries_on_the_way_to(header)):
        if user != used:
            return ORDERS[folder][user] > ORDERS[folder][used]
    return True


def includes():
    """Each file of the product, with each of the project's headers that it includes."""
    for file in sources():
        for name in re.findall(r'^#include ["<](.+)[">]', file.read_text(), re.MULTILINE):
            places = (SOURCE / name, SOURCE / "include" / name, file.parent / name)
            for header in [place for place in places if place.is_file()][:1]:
                yield file.relative_to(SOURCE), header.resolve().relative_to(SOURCE)


class Layers(unittest.TestCase):
    def test_each_folder_uses_only_those_below_it(self):
        pairs = list(includes())
        self.assertGreater(len(pairs), 500)
        self.assertEqual([f"{file} includes {header}" for file, header in pairs
                          if not may_include(file, header)], [])

    def test_the_order_names_every_folder_and_no_other(self):
        entries = defaultdict(set)
        for file in sources():
            for folder, name in entries_on_the_way_to(file.relative_to(SOURCE)):
                entries[folder].add(name)
        self.assertEqual({folder: names for folder, names in entries.items() if len(names) > 1},
                         {folder: set(ranks) for folder, ranks in ORDERS.items()})

    def test_a_use_upwards_or_sideways_is_refused_at_any_depth(self):
        for file, header in [("core/base/a.cpp", "rtexec/wcet/b.hpp"),
                             ("memtrace/record/a.cpp", "optimizer/pool/b.hpp"),
                             ("rtexec/step/work/a.cpp", "rtexec/loop/b.hpp"),
                             ("rtexec/step/a.cpp", "rtexec/step/work/b.hpp")]:
            self.assertFalse(may_include(Path(file), Path(header)), file)

    def test_headers_form_no_circle(self):
        uses = defaultdict(set)
        for file, header in includes():
            uses[file].add(header)
        self.assertGreater(len(list(graphlib.TopologicalSorter(uses).static_order())), 100)

    def test_every_header_is_used(self):
        headers = {file.relative_to(SOURCE) for file in sources() if file.suffix == ".hpp"}
        self.assertEqual(headers - {header for _, header in includes()}, set())
