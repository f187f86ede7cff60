"""Where things are: the program, our tools, and other people's data, which is kept outside."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
TOOLS = ROOT / "tests/tools"
SHARED = Path(os.environ.get("AEP_TUI_SHARED") or ROOT.parent / "shared")
CONFORMANCE = SHARED / "aep-data" / "conformance"
AEP_TUI = str(Path(sys.executable).with_name("aep-tui"))


def run_tool(name, *arguments):
    subprocess.run([sys.executable, "-B", TOOLS / name, *map(str, arguments)], check=True)
