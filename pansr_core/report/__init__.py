"""summary.json and report.html, of an evaluation or of a replayed trip."""
