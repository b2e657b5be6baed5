"""Compare, audit, chart and report on stores. The charts are in `evstore_analysis.charts`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from evstore_analysis.auditing import Audit, Finding, audit
    from evstore_analysis.comparing import Comparison, compare
    from evstore_analysis.pages.report import report

__all__ = ["Audit", "Comparison", "Finding", "audit", "compare", "report"]

# Imported on first use, so that the short commands do not wait for polars and the charts.
_HOMES = {
    "auditing": ("Audit", "Finding", "audit"),
    "comparing": ("Comparison", "compare"),
    "pages.report": ("report",),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        for module, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
