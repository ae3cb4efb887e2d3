from collections import Counter

import pytest

from glotflow.settings.syntax import UnitsConfig
from glotflow.syntax.vocabulary import (
    encode_tokens,
    get_unknown_word_class,
    learn_vocabulary,
    load_vocabulary,
)


@pytest.mark.parametrize(
    ("word", "shape"),
    [
        ("1,2", " number"),
        ("Zed", " capital"),
        ("unending", " -ing"),
        ("unreal", " un-"),
        ("Zonal", " capital -al"),
        ("a.b-c", " ."),
        ("abcd-", ""),
    ],
)
def test_unknown_word_class_encodes_capitalization_and_shape(word, shape):
    assert get_unknown_word_class(word) == f"unknown word{shape}"


def test_rare_words_map_to_unknown_word_classes(tmp_path):
    learn_vocabulary(
        Counter({"the": 3, "-LRB-": 2, "walking": 1}), UnitsConfig(unit="word")
    ).save_to_directory(tmp_path)
    vocabulary = load_vocabulary(tmp_path)
    assert len(vocabulary) == 4
    assert encode_tokens(vocabulary, ["the", "(", "walking", "talking", "Unseen"]).ids == [2, 3, 1, 1, 0]


def test_word_final_and_word_internal_subwords_are_disjoint(tmp_path):
    learn_vocabulary(
        Counter({"lower": 9, "low": 9, "slow": 5, "er": 3}), UnitsConfig(size=14)
    ).save_to_directory(tmp_path)
    tokens = encode_tokens(load_vocabulary(tmp_path), ["low", "lower", "slower", "lowlow", "日本", "a▁b"])
    final_ids = {token_id for token_id, is_end in zip(*tokens, strict=True) if is_end}
    internal_ids = {token_id for token_id, is_end in zip(*tokens, strict=True) if not is_end}
    assert sum(tokens.word_ends) == 6
    assert internal_ids and not final_ids & internal_ids
