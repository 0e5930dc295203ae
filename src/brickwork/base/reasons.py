"""Why a picture of a part does not pass, in words."""

from collections.abc import Iterable

_WORDS = {
    "patches": "an odd place",
    "colour": "a wrong colour",
    "components": "a component missing, extra or out of place",
    "known_flaw": "a known flaw",
    "blur": "blurred",
    "light": "too dark or too bright",
    "view": "not all of the part is in view",
}


def in_words(reasons: Iterable[str], flaw: str | None) -> str:
    said = [_WORDS[reason] for reason in reasons if not (flaw and reason == "known_flaw")]
    return "; ".join([f"like the flaw {flaw}", *said] if flaw else said)
