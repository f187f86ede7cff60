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

parser = argparse.ArgumentParser(prog="python -m benchmarks")
suites = ["peers", "history", "budgets", "sources", "views", "others", "diff", "changes", "scaling"]
suites += ["inspector", "finding"]
suites += ["conversation", "export"]
suites += ["fleet"]
suites += ["formats"]
suites += ["receiver"]
parser.add_argument("suite", choices=suites)
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--toolong", default=shutil.which("tl"), help="the path of toolong's tl")
parser.add_argument("--lnav", default=shutil.which("lnav"), help="the path of lnav")
parser.add_argument("--ccusage", default="ccusage", help="the path of its native binary")
parser.add_argument("--quick", action="store_true", help="leave out the largest inputs")
parser.add_argument("--history", help="for fleet: a home folder with many transcripts")
options = parser.parse_args()

environment = dict(os.environ)  # for pip and npm, which the reference relay installs itself with
harness.isolate()
if options.suite == "peers":
    peers.main(options.seed, options.toolong, options.lnav)
elif options.suite == "history":
    history.main(options.seed, options.ccusage)
elif options.suite == "budgets":
    budgets.main(options.seed, options.quick)
elif options.suite == "fleet":
    fleet.main(options.history)
elif options.suite == "formats":
    formats.main()
elif options.suite == "diff":
    comparing.main(options.seed)
elif options.suite == "inspector":
    inspector.main()
elif options.suite == "finding":
    finding.main(options.seed, options.quick)
elif options.suite == "changes":
    changes.main(options.seed)
elif options.suite == "conversation":
    reading.main()
elif options.suite == "export":
    exporting.main()
elif options.suite == "receiver":
    receiving.main()
elif options.suite == "scaling":
    scaling.main()
elif options.suite == "others":
    figures = wide.others(options.seed, environment)
    harness.print_table(["", "Seconds"], [(name, f"{seconds:.2f}") for name, seconds in figures])
else:
    wide.grid(getattr(wide, options.suite), options.seed, options.quick)
