"""A study as one HTML file that works offline."""

from surefit.report.page import notebook_html, render, write_report

__all__ = ["notebook_html", "render", "write_report"]
