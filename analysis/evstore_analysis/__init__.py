"""Compare, audit, chart and report on stores. The charts are in `evstore_analysis.charts`."""

from evstore_analysis.auditing import Audit, Finding, audit
from evstore_analysis.comparing import Comparison, compare
from evstore_analysis.pages import report

__all__ = ["Audit", "Comparison", "Finding", "audit", "compare", "report"]
