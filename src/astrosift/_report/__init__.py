"""Pages of results that open offline and can be mailed."""

from .pages import write_evaluation_report, write_results_report

__all__ = ["write_evaluation_report", "write_results_report"]
