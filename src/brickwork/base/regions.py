"""Zones and lines, as a command or a query writes them."""

from collections.abc import Iterable

from brickwork.base.advice import option
from brickwork.base.errors import bad_option


def zones_of(given: Iterable[str] | None) -> dict[str, list[float]]:
    """Each is `NAME=X1,Y1,X2,Y2`, with any more corners."""
    zones = {}
    for text in given or ():
        name, _, numbers = (part.strip() for part in text.rpartition("="))
        if not name or name in zones:
            message = f"The zone {text!r} needs a name of its own. Give {option('zone')} as NAME=X1,Y1,X2,Y2."
            raise bad_option("zone", message)
        zones[name] = numbers_of("zone", numbers)
    return zones


def numbers_of(name: str, text: str) -> list[float]:
    try:
        return [float(number) for number in text.split(",")]
    except ValueError as error:
        message = f"{text!r} is not a list of numbers. Give {option(name)} its corners in pixels, as X1,Y1,X2,Y2."
        raise bad_option(name, message) from error
