"""The HTML report, with its figures, tables and videos."""
