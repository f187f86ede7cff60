"""Public test data and tools that are kept outside the project."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
SHARED = Path(os.environ.get("AEP_TUI_SHARED") or ROOT.parent / "shared")
CONFORMANCE = SHARED / "aep-data" / "conformance"
AEP_TUI = str(Path(sys.executable).with_name("aep-tui"))


def run_tool(name, *arguments):
    subprocess.run(
        [sys.executable, "-B", SHARED / "tools" / name, *map(str, arguments)], check=True
    )
