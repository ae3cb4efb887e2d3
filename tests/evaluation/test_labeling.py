import pytest
import transformers

from glotflow.data.labeled.items import Item
from glotflow.data.labeled.tasks import INFERENCE_LABELS
from glotflow.data.tokenization.tokenizer import EOS
from glotflow.evaluation.labeling import ClassificationTask
from glotflow.models.huggingface.loading import load_model


@pytest.fixture(scope="module")
def xlm(demo):
    return load_model(transformers.AutoModel, demo / "models/xlm-mlm")


def test_every_word_of_an_overlong_sentence_is_tagged_at_its_first_subword(xlm):
    words, task = ["dog", "rabbitbaker", "\u200b"] * 50, ClassificationTask("pos", ["A", "B"])
    item = Item("\t".join("ABC" * 50), ("\t".join(words),))
    windows = list(task.build_examples(*xlm, [item], "en"))
    assert len(windows) > 1
    first_subword_ids = [window.ids[position] for window in windows for position in window.positions]
    assert first_subword_ids == [xlm[1](word, add_special_tokens=False).input_ids[0] for word in words]
    predictions = [[max(label, 0) for label in window.labels] for window in windows]
    [score], _ = task.score_predictions("POS", "en", [item], predictions, ["accuracy"])
    assert score.value == pytest.approx(200 / 3)  # A tag that is absent from the training set is an error.


def test_xlm_sentence_pairs_use_the_published_input_format(xlm):
    items = [Item("neutral", ("the dog", "cat")), Item("entailment", ("dog " * 200, "the cat"))]
    short_example, truncated_example = ClassificationTask("inference", list(INFERENCE_LABELS)).build_examples(
        *xlm, items, "en"
    )
    the, dog, cat = xlm[1]("the dog cat", add_special_tokens=False).input_ids
    assert short_example.ids == [EOS, the, dog, EOS, cat, EOS]
    assert truncated_example.ids == [EOS, *[dog] * 59, EOS, the, cat, EOS]
