import pytest

from glotflow.demo.grammar import SentenceGenerator
from tests.helpers import write_file

CONFIG = """
threads: 1
resources: {gpus: false, gigabytes: {data: 1, scoring: 1, training: 1}}
treebank: trees.mrg
rnng:
  vocabulary: {unit: word}
  model: {size: 16}
  training: {steps: 300, batch_sentences: 8, validate_every: 20, checkpoint_every: 1, patience: null%s}
  beams: [5]
"""


@pytest.fixture
def write_rnng_config(tmp_path):
    """Write a small treebank, and return a function that writes a config with extra `training` keys."""
    write_file(
        tmp_path / "trees.mrg",
        "\n".join(SentenceGenerator("en").generate_sentence(seed).format_brackets() for seed in range(100)),
    )
    return lambda name, training="": write_file(
        tmp_path / f"{name}.yaml", CONFIG % (training and f", {training}")
    )
