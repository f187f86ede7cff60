"""The variables that point a command's exporters and emitters at our listener."""

import re
from collections.abc import Mapping

# Whatever would send its spans elsewhere or nowhere, and the credentials of that other place.
_THEIRS = re.compile(
    r"OTEL_(\w+_)?EXPORTER_OTLP_\w+|OTEL_(SDK_DISABLED|TRACES_SAMPLER\w*|\w*CONFIG_FILE)"
    r"|TRACELOOP_(API_KEY|(METRICS|LOGGING|TRACING)_\w+)"
)
HOST = "127.0.0.1"


def environment(inherited: Mapping[str, str], port: int, token: str) -> dict[str, str]:
    address, headers = f"http://{HOST}:{port}", f"Authorization=Bearer%20{token}"
    kept = {name: value for name, value in inherited.items() if not _THEIRS.fullmatch(name)}
    # Those for traces too, or a `.env` file could add one of them and outrank ours.
    for prefix, path in ("OTEL_EXPORTER_OTLP", ""), ("OTEL_EXPORTER_OTLP_TRACES", "/v1/traces"):
        kept[f"{prefix}_ENDPOINT"] = address + path
        kept[f"{prefix}_HEADERS"] = headers
        kept[f"{prefix}_PROTOCOL"] = "http/protobuf"
    for name in "no_proxy", "NO_PROXY":  # a proxy would be handed the token, and not find us
        direct = inherited.get(name) or inherited.get(name.swapcase())
        kept[name] = direct if direct == "*" else ",".join(filter(None, (direct, HOST)))
    return kept | {
        "OTEL_TRACES_EXPORTER": "otlp",
        "OTEL_METRICS_EXPORTER": "none",
        "OTEL_LOGS_EXPORTER": "none",
        "OTEL_BSP_SCHEDULE_DELAY": "100",
        "TRACELOOP_BASE_URL": address,
        "TRACELOOP_HEADERS": headers,
        "TRACELOOP_METRICS_ENABLED": "false",
        "AEP_RELAY": address,
        "AEP_TOKEN": token,
        "PYTHONUNBUFFERED": "1",
    }
