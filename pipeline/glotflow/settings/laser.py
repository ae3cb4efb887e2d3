"""Settings of LASER's model and training."""

from typing import Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from glotflow.settings.base import Dropout, Language, ModelTrainingConfig, Name, Schedule, Section
from glotflow.settings.data_usage import DataUsage


class LaserModelConfig(Section):
    """A BiLSTM encoder, and the LSTM decoder that the `translation` objective trains it with."""

    embedding_size: PositiveInt = 320
    """Dimension of the token embeddings."""
    encoder_size: PositiveInt = 512
    """Hidden size of each direction of the encoder. Sentence embeddings have twice this dimension."""
    encoder_layers: PositiveInt = 5
    """Number of BiLSTM layers in the encoder."""
    decoder_size: PositiveInt = 2048
    """Hidden size of the decoder."""
    output_size: PositiveInt = 512
    """Dimension to which the decoder's states are projected before the softmax layer."""
    language_size: PositiveInt = 32
    """Dimension of the decoder's target language embedding."""
    dropout: Dropout = 0.1
    """Dropout probability on the output of each LSTM layer."""


class LaserTrainingConfig(ModelTrainingConfig):
    """Training with the translation objective."""

    steps: PositiveInt = 200_000
    batch_sentences: PositiveInt = 1_024
    batch_tokens: PositiveInt = 8_000
    alpha: float = Field(1.0, ge=0, le=1)
    """Exponent of temperature sampling: a translation direction with a fraction p of the sentence pairs is
    sampled with probability proportional to p^alpha."""
    schedule: Schedule = "inverse-sqrt"
    decay_after: NonNegativeInt = 90_000


class RankingTrainingConfig(LaserTrainingConfig):
    """Training with the contrastive translation ranking objective, which uses in-batch negatives."""

    margin: float = Field(0.1, ge=0, le=1)
    """Additive margin that is subtracted from the cosine similarity of each positive pair."""
    scale: PositiveFloat = 30
    """Factor that converts cosine similarities to logits (the inverse temperature)."""


class LaserConfig(Section):
    """Multilingual sentence encoders, trained on parallel corpora."""

    vocabulary: Name
    """Name of an entry of `bpe`."""
    corpora: tuple[Name, ...] = Field(min_length=1)
    """Names of the parallel corpora to train on."""
    targets: tuple[Language, ...] = Field(("en", "es"), min_length=1)
    """Target languages. Each is paired with every other language of a corpus."""
    objectives: tuple[Literal["translation", "ranking"], ...] = Field(("translation",), min_length=1)
    """Training objectives, with one model for each. `translation` is the paper's."""
    model: LaserModelConfig = LaserModelConfig()
    """Architecture of the encoder and the decoder."""
    training: LaserTrainingConfig = LaserTrainingConfig()
    """Training settings of the `translation` objective."""
    ranking: RankingTrainingConfig = RankingTrainingConfig()
    """Training settings of the `ranking` objective."""

    def get_data_usage(self) -> DataUsage:
        """Return the training corpora."""
        return DataUsage(self.corpora)
