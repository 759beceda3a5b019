"""One self-contained HTML page for an evaluation."""

from hvsm.evaluation.report.page import write_report

__all__ = ["write_report"]
