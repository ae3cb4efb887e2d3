from copy import deepcopy

import numpy as np
import pytest
import torch
import transformers

from glotflow.data.labeled.items import Item
from glotflow.data.tokenization.tokenizer import BOS
from glotflow.evaluation.fine_tuning import (
    ClassificationModel,
    Example,
    encode_examples,
    fine_tune_classifier,
    map_example_batches,
)
from glotflow.evaluation.labeling import ClassificationTask
from glotflow.models.huggingface.layers import TRUNCATABLE_MODEL_TYPES, freeze_layers, truncate_layers
from glotflow.models.huggingface.tokenizer import build_huggingface_tokenizer
from glotflow.settings.tasks import FineTuningConfig
from glotflow.training.checkpoint import Checkpoint

EXAMPLES = [Example("de", 0, [5, 6, 7, 8, 9], [1, 3], [0, 1]), Example("en", 1, [5, 9, 7], [0], [1])]


def build_tiny_encoder(model_type, **options):
    torch.manual_seed(0)
    sizes = {"vocab_size": 800, "hidden_size": 8, "num_attention_heads": 2, "num_hidden_layers": 3}
    if model_type == "xlm":
        options |= {"n_langs": 2, "lang2id": {"de": 0, "en": 1}}
    config = transformers.AutoConfig.for_model(model_type, **sizes, initializer_range=0.3, **options)
    return transformers.AutoModel.from_config(config).eval()


def encode_unbatched(encoder):
    states = []
    for index, example in enumerate(EXAMPLES):
        ids = torch.tensor([example.ids])
        language = {"langs": torch.full_like(ids, index)} if encoder.config.model_type == "xlm" else {}
        states.append(encoder(ids, **language).last_hidden_state[0, example.positions])
    return torch.cat(states)


@pytest.mark.parametrize("model_type", sorted(TRUNCATABLE_MODEL_TYPES))
@pytest.mark.parametrize("split_index", [1, 3])
def test_upper_layers_on_cached_states_match_the_full_model(model_type, split_index):
    full_model = build_tiny_encoder(model_type)
    lower, upper = deepcopy(full_model), deepcopy(full_model)
    truncate_layers(lower, slice(split_index))
    truncate_layers(upper, slice(split_index, None))
    all_position_examples = [
        example._replace(positions=list(range(len(example.ids)))) for example in EXAMPLES
    ]
    states = map_example_batches(all_position_examples, lambda batch: encode_examples(lower, batch))
    cached_examples = [
        example._replace(hidden_states=rows) for example, rows in zip(EXAMPLES, states, strict=True)
    ]
    torch.testing.assert_close(
        encode_examples(full_model, EXAMPLES), encode_unbatched(full_model), atol=1e-4, rtol=0
    )
    torch.testing.assert_close(
        encode_examples(upper, cached_examples), encode_unbatched(full_model), atol=1e-4, rtol=0
    )


def test_training_only_used_embedding_rows_matches_training_the_full_matrix(tmp_path):
    results = []
    for frozen_layers in (0, 1):  # With 1 and no `freeze_layers` call, the full embedding is trained.
        classifier = ClassificationModel(build_tiny_encoder("bert"), 2)
        if not frozen_layers:
            freeze_layers(classifier.encoder, 0)
        settings = FineTuningConfig(steps=5, learning_rate=0.01, weight_decay=0, frozen_layers=frozen_layers)
        with Checkpoint(tmp_path) as checkpoint:
            fine_tune_classifier(classifier, EXAMPLES, EXAMPLES, settings, 1, checkpoint)
        results.append(classifier([Example("en", 0, [5, 6, 20, 21], [0, 1, 2], [])]))
    torch.testing.assert_close(*results, atol=1e-4, rtol=0)


def test_bert_receives_token_type_ids(demo):
    bert, tokenizer = build_tiny_encoder("bert"), build_huggingface_tokenizer(demo / "bpe/joint", BOS, 64)
    [example] = ClassificationTask("inference", []).build_examples(
        bert, tokenizer, [Item("", ("the dog", "cat"))], "en"
    )
    expected = bert(torch.tensor([example.ids]), token_type_ids=torch.tensor([[0, 0, 0, 0, 1, 1]]))[0][:, 0]
    torch.testing.assert_close(encode_examples(bert, [example]), expected)


def test_every_batch_mixes_labels_that_correlate_with_length(tmp_path):
    examples = [Example("en", index, [5] * (3 + 100 * (index % 2)), [0], [index % 2]) for index in range(160)]
    classifier, batches = ClassificationModel(build_tiny_encoder("bert"), 2), []
    classifier.register_forward_pre_hook(
        lambda model, inputs: batches.extend(inputs) if model.training else None
    )
    with Checkpoint(tmp_path) as checkpoint:
        fine_tune_classifier(classifier, examples, examples[:2], FineTuningConfig(steps=10), 1, checkpoint)
    labels = np.reshape([example.labels for batch in batches for example in batch], (10, 16))
    assert all(0 < label_sum < 16 for label_sum in labels.sum(1))
