"""The base class of config sections, shared field types, and the training settings."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from glotflow.errors import GlotflowError, format_suggestion
from glotflow.io.file_names import METADATA_FILE
from glotflow.languages import check_language
from glotflow.settings.paths import resolve_config_path


class Section(BaseModel):
    """An immutable config section. The docstring below a field is its description in `docs/settings.md`."""

    model_config = ConfigDict(
        frozen=True, allow_inf_nan=False, validate_default=True, use_attribute_docstrings=True
    )

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, data: Any) -> Any:
        """Reject unknown keys with a suggestion, and Booleans that pydantic would convert to numbers."""
        if not isinstance(data, dict):
            return data
        for key, value in data.items():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key '{key}'; {format_suggestion(str(key), cls.model_fields)}")
            if isinstance(value, bool) and cls.model_fields[key].annotation is not bool:
                raise ValueError(f"'{key}' is not a Boolean setting, got {str(value).lower()}")
        return data


@dataclass(frozen=True)
class TypeLabel:
    """`Annotated` metadata that gives a type its name in `docs/settings.md`."""

    text: str


def _validate_language(code: str) -> str:
    try:
        return check_language(code)
    except GlotflowError as error:
        raise ValueError(str(error)) from None


def _validate_name(name: str) -> str:
    if "__" in name or not name.replace("-", "").replace("_", "").isalnum():
        raise ValueError(
            f"'{name}' is used in file names, so it may contain only letters, digits, '-' and single '_'"
        )
    return name


def _resolve_model_directory(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    directory = resolve_config_path(value).absolute()
    if not (directory / METADATA_FILE).is_file():
        raise ValueError(f"'{directory}' is not a glotflow model directory: it has no {METADATA_FILE}")
    return str(directory)


Language = Annotated[str, AfterValidator(_validate_language), TypeLabel("language")]
Name = Annotated[str, AfterValidator(_validate_name), TypeLabel("name")]
ModelDirectory = Annotated[str, BeforeValidator(_resolve_model_directory), TypeLabel("directory")]
Dropout = Annotated[float, Field(ge=0, lt=1)]
Schedule = Literal["constant", "linear", "inverse-sqrt"]
Seed = Annotated[int, Field(ge=0, lt=2**32)]


class TrainingConfig(Section):
    """The keys that every training block accepts. Each model overrides defaults with its paper's recipe."""

    steps: PositiveInt = 10_000
    """Number of optimizer updates (`max_steps`). The weights with the best validation score are saved."""
    batch_sentences: PositiveInt = 32
    """Maximum number of sequences in a batch, per process (`batch_size`). `batch_tokens` also applies."""
    batch_tokens: PositiveInt = 4_000
    """Maximum number of tokens in a batch, including padding (`max_tokens`)."""
    accumulate: PositiveInt = 1
    """Number of batches per process in one update, for gradient accumulation
    (`gradient_accumulation_steps`)."""
    devices: PositiveInt = 1
    """Number of processes per node in distributed data-parallel training, each with one GPU. The effective
    batch size is multiplied by `accumulate` × `devices` × `nodes`."""
    nodes: PositiveInt = 1
    """Number of nodes under SLURM. Without SLURM, one node processes the batches of all nodes."""
    compile: bool = Field(False, repr=False, exclude_if=lambda enabled: not enabled)
    """Whether to compile the Transformer blocks with `torch.compile`. It speeds up long runs on a GPU."""
    optimiser: Literal["adam", "muon"] = "adam"
    """The `optimizer`. `adam` is AdamW (`adamw`). `muon` uses Muon for the weights of linear layers and AdamW
    for all other parameters."""
    learning_rate: PositiveFloat = 1e-3
    """Peak learning rate, reached at the end of the warmup."""
    schedule: Schedule = "constant"
    """Learning rate schedule after both `warmup` and `decay_after` (`lr_scheduler`): no decay, linear decay
    to zero at the end of training, or inverse square root decay."""
    warmup: int = Field(0, ge=0)
    """Number of steps in which the learning rate increases linearly to its peak (`warmup_steps`)."""
    decay_after: int = Field(0, ge=0)
    """Last step at the peak learning rate (`decay_start_step`)."""
    beta2: float = Field(0.999, gt=0, lt=1)
    """Decay rate of AdamW's second moment estimate (`adam_beta2`). The first moment's is 0.9."""
    weight_decay: float = Field(0.0, ge=0)
    """Coefficient of decoupled weight decay."""
    clip: PositiveFloat = 5.0
    """Maximum gradient norm, for gradient clipping (`max_grad_norm`)."""
    validate_every: PositiveInt = 1_000
    """Number of steps between validations (`eval_steps`)."""
    patience: PositiveInt | None = None
    """Number of consecutive validations without improvement that triggers early stopping. `null` disables
    early stopping."""
    checkpoint_every: PositiveInt = 500
    """Number of steps between the checkpoints from which interrupted training resumes (`save_steps`)."""

    @property
    def batches_per_step(self) -> int:
        """The number of batches in one optimizer update, over all processes."""
        return self.accumulate * self.devices * self.nodes


class ModelTrainingConfig(TrainingConfig):
    """A training block whose result is saved as a model directory."""

    init_from: ModelDirectory | None = None
    """Model directory whose weights are the [initialization](cluster.md#starting-from-a-stored-model)."""
