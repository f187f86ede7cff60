"""`aep-tui demo`"""

from importlib import resources
from pathlib import Path
from typing import Any

import click

from aep_tui import config
from aep_tui.cli.common.screen import screen_options, show
from aep_tui.cli.replay import replay
from aep_tui.control.alerts import Alerts
from aep_tui.control.outbox import Outbox
from aep_tui.control.session_alerts import SessionAlerts
from aep_tui.feeds.demo.feed import Demo
from aep_tui.feeds.intake import Intake
from aep_tui.feeds.recorder import Recorder
from aep_tui.model.eviction import Keep
from aep_tui.model.store import Store
from aep_tui.ui.setup import Setup


@click.command()
@click.option("--record", type=click.Path(dir_okay=False), help="Append every event to this file.")
@click.option("--replay", "is_replay", is_flag=True, help="Replay a recording of one instead.")
@screen_options
def demo(record: str | None, is_replay: bool, **looks: Any) -> None:
    """Watch and answer a simulated fleet."""
    if is_replay:
        sample = str(resources.files("aep_tui.samples") / "incident.jsonl")
        click.get_current_context().invoke(replay, sources=(sample,), **looks)
        return
    intake = Intake(Store(), [Demo()], Keep())
    recorder = Recorder(Path(record), intake) if record else None
    settings = config.load()
    alerts = Alerts(intake, sessions=SessionAlerts(intake, settings))
    outbox = Outbox(intake)
    outbox.rules.answered.is_kept = False
    show(Setup(intake, settings, outbox, alerts, recorder), **looks)
