"""What `glotflow run` shows while the workflow runs."""
