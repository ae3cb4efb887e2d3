"""The entry point of the workflow rules, and the jobs that combine several packages."""
