"""Sizes past which a log is refused. Each is far above real use."""

from crossgap.errors import CrossgapError

FILE_BYTES = 64 * 2**30
CHANNELS = 20_000
NESTING = 32
VALUES = 2**30  # numbers read from one file, or built from it: 8 GiB
ARRAY_WIDTH = 1024  # a wider row is an image or a point cloud, and is passed over


def refuse_past(limit: int, count: float, what: str) -> None:
    if count > limit:
        raise CrossgapError(
            f"There are {count:,.0f} {what}, and the limit is {limit:,}. "
            "Split the log, or keep only what the policy needs."
        )
