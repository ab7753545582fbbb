"""python -m benchmarks.kernels [NAME...]: our kernels beside their peers."""

import argparse
import os

from benchmarks.kernels import fio, likwid, messages, openblas, state
from benchmarks.kernels.duel import HEADING, NoPeer, hold
from nodegauge_collect.build import Builds
from nodegauge_collect.errors import Missing
from nodegauge_collect.node.hardware import read_hardware
from nodegauge_collect.node.sysfs import Root

COMPARISONS = {
    "stream": likwid.stream,
    "memory-bandwidth": likwid.memory_bandwidth,
    "peak": likwid.peak,
    "dgemm": openblas.dgemm,
    "pingpong": messages.pingpong,
    "file-io": fio.file_io,
    "state": state.sampled,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(COMPARISONS))
    parser.add_argument("--rounds", type=int, default=3, choices=range(2, 100), metavar="N")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument(
        "--every-variant", action="store_true", help="also try likwid-bench's narrow variants"
    )
    args = parser.parse_args()
    if unknown := set(args.names) - set(COMPARISONS):
        parser.error(f"there is no comparison {min(unknown)}")

    print(f"{read_hardware(Root()).processors.model}, load {os.getloadavg()[0]:.1f}. ", end="")
    print(f"Medians of {args.rounds} interleaved runs; a ratio above 1 is in our favour.")
    print("The spread is from run to run, and the time is of one run, for each of its values.")
    print(HEADING)
    for name in args.names or COMPARISONS:
        try:
            Builds().program("mpi" if name == "pingpong" else "node")  # outside the timed runs
            for threads in args.threads:
                for duel in COMPARISONS[name](threads, args.every_variant):
                    hold(duel, args.rounds)
        except (NoPeer, Missing) as reason:
            print(f"{name}: skipped, since {reason}")
    if "state" in (args.names or COMPARISONS):
        state.print_cost(args.rounds)


if __name__ == "__main__":
    main()
