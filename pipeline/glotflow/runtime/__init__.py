"""Process-level support for jobs: the run lock, GPU allocation, torchrun and progress reporting."""
