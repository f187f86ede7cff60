"""The entry point."""

import gc
import sys


def main() -> None:
    # An agent waits for its hook, and must never see it fail, so it skips everything else.
    if sys.argv[1:2] == ["hook"]:
        from aep_tui.hook.entry import main as hook

        sys.exit(hook(sys.argv[2:]))
    gc.disable()  # nothing imported is garbage; whatever runs for long turns this on again
    from aep_tui.cli.root import main as cli

    cli()


if __name__ == "__main__":
    main()
