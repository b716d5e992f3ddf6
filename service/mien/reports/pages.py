"""Renders the reports' pages from the Jinja templates in `templates/`."""

import math
from importlib import metadata

import jinja2

from mien.core.text import counted, printable


def render(template: str, **values: object) -> str:
    return _ENVIRONMENT.get_template(template).render(version=metadata.version("mien"), **values)


def signed(value: float, digits: int = 2) -> str:
    """With a true minus sign, and a dash for NaN."""
    return "–" if math.isnan(value) else f"{value:z.{digits}f}".replace("-", "−")


def _duration(milliseconds: float) -> str:
    seconds = milliseconds / 1000
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def _share_of(count: float, total: float = 1) -> str:
    """In per cent, rounded down so that 100% means all."""
    return f"{math.floor(100 * count / total + 1e-9)}%" if total else "–"


def _visible(value: object) -> object:
    """Autoescape keeps users' text from being markup. This shows its control characters too."""
    return printable(value) if type(value) is str else value


_ENVIRONMENT = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    extensions=["jinja2.ext.do"],
    finalize=_visible,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_ENVIRONMENT.filters |= {
    "counted": counted,
    "duration": _duration,
    "share_of": _share_of,
    "signed": signed,
    "thousands": "{:,}".format,
    "along": "{:.2%}".format,
}
_ENVIRONMENT.tests["nan"] = math.isnan
