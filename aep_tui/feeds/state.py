"""Where a feed has got to."""

from enum import StrEnum


class FeedState(StrEnum):
    CONNECTING = "connecting"
    LOADING = "loading"
    """Taking in a backlog, so a request that looks pending may have closed long ago."""
    LIVE = "live"
    RETRYING = "retrying"
    ENDED = "ended"
    FAILED = "failed"

    @property
    def is_down(self) -> bool:
        return self in (FeedState.RETRYING, FeedState.FAILED)
