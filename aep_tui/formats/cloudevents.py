"""CloudEvents that carry AEP (AEP-0005 §2)."""

from aep_tui.formats.registry import Format, register
from aep_tui.protocol.event import VERSION, Record

_ROOT = "dev.aep."
_CONSTANTS = ("specversion", "datacontenttype")
_NAMES = {
    "aepversion": "aep",
    "aepagentid": "agent",
    "aepsessionid": "session",
    "aeprunid": "run",
    "aepstep": "step",
    "aepsequence": "seq",
    "aepepoch": "epoch",
    "aepcausationid": "cause",
    "aepseverity": "severity",
    "aepcapture": "capture",
}


@register
class CloudEvents(Format):
    name, title = "cloudevents", "CloudEvents"

    def recognises(self, record: Record) -> bool:
        return "specversion" in record and str(record.get("type")).startswith(_ROOT)

    def translate(self, record: Record) -> None:
        self.shared.out.append(unwrapped(record))


def wrapped(event: Record) -> Record:
    """The other way (§1), for an event that has `data`."""
    names = {ours: theirs for theirs, ours in _NAMES.items()}
    carried = {names.get(key, key): value for key, value in event.items()}
    constants = dict(zip(_CONSTANTS, ("1.0", "application/json"), strict=True))
    return constants | carried | {"type": _ROOT + event["type"]}


def unwrapped(record: Record) -> Record:
    """The event that it carries. Any other record is returned as it is."""
    if not (event_type := str(record.get("type"))).startswith(_ROOT):
        return record
    event = {_NAMES.get(key, key): value for key, value in record.items() if key not in _CONSTANTS}
    return {"aep": VERSION} | event | {"type": event_type.removeprefix(_ROOT)}
