"""Settings of the resources that jobs request. No result depends on them."""

from pydantic import PositiveFloat, PositiveInt

from glotflow.settings.base import Section


class MemoryConfig(Section):
    """Memory per process, in GB. Each retry adds 50% of this value."""

    data: PositiveFloat = 16
    """Memory of jobs that download or preprocess data."""
    scoring: PositiveFloat = 32
    """Memory of jobs that run a model for inference or evaluation."""
    training: PositiveFloat = 32
    """Memory of each process of a training job."""


class TimeLimitConfig(Section):
    """Time limit per job, in hours."""

    data: PositiveFloat = 12
    """Time limit of jobs that download or preprocess data. It is multiplied by the attempt number."""
    scoring: PositiveFloat = 12
    """Time limit of inference and evaluation jobs. It is multiplied by the attempt number."""
    training: PositiveFloat = 24
    """Time limit of each attempt of a training job. After a timeout, the retry resumes from a checkpoint."""


class ResourcesConfig(Section):
    """The resources that jobs request from the machine or the scheduler. No result depends on them."""

    gpus: bool = True
    """Whether training and inference jobs request GPUs. A local run uses the CPU if the machine has none."""
    jobs_per_gpu: PositiveInt = 1
    """Maximum number of single-GPU jobs that share a GPU in a local run. They must fit in its memory
    together."""
    gigabytes: MemoryConfig = MemoryConfig()
    """Memory request by job type (`memory_gb`)."""
    hours: TimeLimitConfig = TimeLimitConfig()
    """Time limit by job type (`time_limit_hours`)."""
