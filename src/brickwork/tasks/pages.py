"""HTML from the templates that ship with the package. Every value is escaped."""

import re
from typing import Any

import jinja2

from brickwork.base import labels, reasons

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("brickwork.tasks"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=jinja2.StrictUndefined,
)
_templates.filters |= {
    "percent": labels.percent,
    "in_words": reasons.in_words,
    "counted": labels.counted,
    "file_name": lambda name: re.split(r"[/\\]", name)[-1],
}


def render(template: str, **values: Any) -> bytes:
    return _templates.get_template(template).render(values).encode(errors="backslashreplace")
