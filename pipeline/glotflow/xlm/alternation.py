"""The round-robin schedule that assigns training batches to objectives."""


def assign_objective(batch_index: int, objective_count: int, batches_per_step: int) -> tuple[int, int]:
    """Return the index of the objective for `batch_index`, and the batch's index within that objective.

    The `objective_count` objectives alternate by optimizer step, that is, every `batches_per_step` batches.
    """
    step, offset = divmod(batch_index, batches_per_step)
    cycle, objective_index = divmod(step, objective_count)
    return objective_index, cycle * batches_per_step + offset
