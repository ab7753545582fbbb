"""The C modules depend on each other in one direction. A module is a .c file with its header."""

import re
from collections import defaultdict
from graphlib import TopologicalSorter

from nodegauge_collect.build import read_sources


def test_no_modules_include_each_other():
    needs = defaultdict(set)
    for path, source in read_sources().items():
        needs[path[:-2]] |= set(re.findall(r'#include "(.+)\.h"', source.decode())) - {path[:-2]}
    assert "harness/power" in needs["harness/measure"]
    TopologicalSorter(needs).prepare()  # its error names the cycle
