"""The tables, figures and HTML report of a run. They are built from score records, with no model loaded."""
