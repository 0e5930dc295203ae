"""What a part reports of itself. Needs no arithmetic library."""

from dataclasses import dataclass


@dataclass(frozen=True)
class FalseAlarms:
    """What a part expects of good pictures, from those that it held out."""

    rate: float | None  # None if they are too few to tell.
    more_would_help: bool
