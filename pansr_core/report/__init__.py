"""summary.json and the self-contained HTML report."""
