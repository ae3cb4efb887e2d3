import pytest
import seqeval.metrics
import sklearn.metrics
from hypothesis import given
from hypothesis import strategies as st

from glotflow.evaluation.metrics import compute_entity_f1, compute_macro_f1

TAG = st.sampled_from(["O", "B-PER", "I-PER", "B-LOC", "I-LOC"])


def compute_score(statistics, aggregate):
    return aggregate(statistics.sum(axis=0))


@given(st.lists(st.lists(st.tuples(TAG, TAG), min_size=1, max_size=8), min_size=1, max_size=5))
def test_f1_scores_match_seqeval_and_scikit_learn(sentences):
    gold, predicted = ([[pair[index] for pair in sentence] for sentence in sentences] for index in (0, 1))
    assert compute_score(*compute_entity_f1(gold, predicted)) == pytest.approx(
        100 * seqeval.metrics.f1_score(gold, predicted, zero_division=0)
    )
    flattened = ([tag for tags in sequences for tag in tags] for sequences in (gold, predicted))
    assert compute_score(*compute_macro_f1(gold, predicted)) == pytest.approx(
        100 * sklearn.metrics.f1_score(*flattened, average="macro")
    )
