"""CloudEvents that carry AEP (AEP-0005 §2)."""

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


def translate(record: Record) -> list[Record] | None:
    event_type = record.get("type")
    if not str(event_type).startswith(_ROOT):
        return None
    event = {_NAMES.get(key, key): value for key, value in record.items() if key not in _CONSTANTS}
    return [{"aep": VERSION} | event | {"type": str(event_type).removeprefix(_ROOT)}]
