"""Run from `tests/`: python -m benchmarks SUITE"""

import argparse
import os
import shutil

from benchmarks import (
    budgets,
    changes,
    comparing,
    exporting,
    finding,
    fleet,
    formats,
    harness,
    history,
    inspector,
    peers,
    reading,
    receiving,
    scaling,
    wide,
)


def others():
    figures = wide.others(options.seed, environment)
    harness.print_table(["", "Seconds"], [(name, f"{seconds:.2f}") for name, seconds in figures])


SUITES = {
    "peers": lambda: peers.main(options.seed, options.toolong, options.lnav),
    "history": lambda: history.main(options.seed, options.ccusage),
    "budgets": lambda: budgets.main(options.seed, options.quick),
    "sources": lambda: wide.grid(wide.sources, options.seed, options.quick),
    "views": lambda: wide.grid(wide.views, options.seed, options.quick),
    "others": others,
    "scaling": scaling.main,
    "conversation": reading.main,
    "changes": lambda: changes.main(options.seed),
    "inspector": inspector.main,
    "finding": lambda: finding.main(options.seed, options.quick),
    "diff": lambda: comparing.main(options.seed),
    "export": exporting.main,
    "fleet": lambda: fleet.main(options.history),
    "formats": formats.main,
    "receiver": receiving.main,
}

parser = argparse.ArgumentParser(prog="python -m benchmarks")
parser.add_argument("suite", choices=SUITES)
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--toolong", default=shutil.which("tl"), help="the path of toolong's tl")
parser.add_argument("--lnav", default=shutil.which("lnav"), help="the path of lnav")
parser.add_argument("--ccusage", default="ccusage", help="the path of its native binary")
parser.add_argument("--quick", action="store_true", help="leave out the largest inputs")
parser.add_argument("--history", help="for fleet: a home folder with many transcripts")
options = parser.parse_args()

environment = dict(os.environ)  # for pip and npm, which the reference relay installs itself with
harness.isolate()
SUITES[options.suite]()
