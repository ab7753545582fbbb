"""The settings of processor and kernel that decide a node's speed."""

import re
from typing import Dict

from nodegauge_collect.node.processors import CPUS, Processors
from nodegauge_collect.node.spelling import distinct
from nodegauge_collect.node.sysfs import Root

# A list of what is kept, since the rest of the line names disks, addresses and at times secrets.
_SPEED_PARAMETERS = re.compile(
    # Mitigations
    r"mitigations|pti|nopti|nospectre_\w+|spectre_\w+|spec_\w+|nospec_\w+|l1tf|mds|retbleed"
    r"|tsx\w*|gather_data_sampling|mmio_stale_data|split_lock_detect"
    # Clocks and sleep
    r"|idle|cpuidle\.\w+|cpufreq\.\w+|(intel_idle|processor)\.max_cstate|intel_pstate|amd_pstate"
    r"|clocksource|tsc"
    # Cores and their noise
    r"|nosmt|smt|maxcpus|nr_cpus|isolcpus|nohz|nohz_full|rcu_nocbs|irqaffinity|skew_tick"
    r"|preempt|nmi_watchdog|nowatchdog"
    # Memory
    r"|mem|numa|numa_balancing|transparent_hugepage|(default_)?hugepagesz|hugepages"
    r"|init_on_alloc|init_on_free|page_alloc\.shuffle|page_poison|slub_debug|slab_debug"
    # Devices
    r"|(intel_|amd_)?iommu(\.\w+)?|pci|pcie_aspm(\.policy)?"
)


def kernel_parameters(line: str) -> str:
    """Sorted and joined by spaces, since their values hold commas."""
    kept = set()
    # After `--` come the arguments of init. In a name, dash and underscore are the same.
    for word in re.findall(r'(?:[^\s"]|"[^"]*")+', re.split(r"(?:^|\s)--(?:\s|$)", line)[0]):
        name, equals, value = word.replace('"', "").partition("=")
        name = name.replace("-", "_")
        if _SPEED_PARAMETERS.fullmatch(name):
            kept.add(name + equals + value)
    return " ".join(sorted(kept)) or ("none" if line else "")


def _on_or_off(text: str) -> str:
    return "" if not text.isdigit() else "off" if text == "0" else "on"


def _turbo(root: Root) -> str:
    forbidden = {"0": "on", "1": "off"}.get(root.text(f"{CPUS}/intel_pstate/no_turbo"))
    return forbidden or _on_or_off(root.text(f"{CPUS}/cpufreq/boost"))


def _smt(root: Root, processors: Processors) -> str:
    """The file came with Linux 4.19."""
    siblings = max((len(core) - 1 for core in processors.cores), default="")
    return _on_or_off(root.text(f"{CPUS}/smt/active") or str(siblings))


def _huge_pages(root: Root) -> str:
    # A scheduler can switch them off for its jobs alone, by a flag that children inherit.
    if root.fields("proc/self/status").get("THP_enabled") == "0":
        return "never"
    chosen = re.search(r"\[(\w+)\]", root.text("sys/kernel/mm/transparent_hugepage/enabled"))
    return chosen[1] if chosen else ""


def read_tuning(root: Root, processors: Processors) -> Dict[str, str]:
    cpus = (cpu for socket in processors.sockets for cpu in socket)
    return {
        "governor": distinct(root.text(f"{CPUS}/cpu{n}/cpufreq/scaling_governor") for n in cpus),
        "turbo": _turbo(root),
        "smt": _smt(root, processors),
        "huge_pages": _huge_pages(root),
        "numa_balancing": _on_or_off(root.text("proc/sys/kernel/numa_balancing")),
        "kernel_parameters": kernel_parameters(root.text("proc/cmdline")),
    }
