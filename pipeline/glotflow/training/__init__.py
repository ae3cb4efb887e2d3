"""The training loop that all models share, with its optimizers, checkpoints and data parallelism."""
