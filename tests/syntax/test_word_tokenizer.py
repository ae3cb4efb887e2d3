from collections import Counter
from itertools import chain

import pytest
from hypothesis import given
from hypothesis import strategies as st

from glotflow.syntax.treebank.brackets import read_trees
from glotflow.syntax.treebank.word_tokenizer import MAX_WORD_CHARACTERS, PENN_TOKENIZER, TreebankWordTokenizer


def learn_tokenizer(sentence_counts):
    sentences = [text.split() for text in Counter(sentence_counts).elements()]
    return TreebankWordTokenizer.from_treebank(Counter(chain.from_iterable(sentences)), sentences)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("She didn't go (yet).", "She did n't go ( yet ) ."),
        ("She didn’t go.", "She did n’t go ."),
        ('"I can\'t," Mr. J. Li said...', "`` I ca n't , '' Mr. J. Li said ..."),
        (
            "The U.S. dogs' well-fed owner's $1,000.50--I cannot.",
            "The U.S. dogs ' well-fed owner 's $ 1,000.50 -- I can not .",
        ),
        ("`` He 's here , is n't he ? '' -LRB-", "`` He 's here , is n't he ? '' -LRB-"),
        ("हिन्दी में। می\u200cروم", "हिन्दी में । می\u200cروم"),
    ],
)
def test_penn_tokenizer_follows_penn_treebank_conventions(text, expected):
    assert PENN_TOKENIZER.tokenize_words(text.split()) == expected.split()


def test_conventions_are_inferred_from_token_counts():
    token_counts = Counter(
        {"-": 9, "e-mail": 2, "l'": 5, "z.B.": 2, "Fig.": 3, "no.": 1, "no": 9, '"': 4, "'s": 4}
    )
    tokenizer = TreebankWordTokenizer.from_json(learn_tokenizer(token_counts).to_json())
    text = "l'eau \"well-fed\" e-mail, z.B. (Fig. it's no."
    assert (
        " ".join(tokenizer.tokenize_words(text.split()))
        == "l' eau \" well - fed \" e-mail , z.B. ( Fig. it 's no ."
    )


@given(st.text("aZ1'’.-/(),_▁İé😀n’t", min_size=1))
def test_tokens_concatenate_to_the_word(word):
    tokens = TreebankWordTokenizer("-/", False, PENN_TOKENIZER.suffixes, frozenset({"a'", "a."})).split_word(
        word
    )
    assert all(tokens)
    assert "".join(tokens) == word


@pytest.mark.parametrize(
    ("sentence_counts", "text", "expected"),
    [
        ({"it 's late": 50, "it's lid": 1}, "it's he's", "it 's he 's"),
        ({"it ’s late": 50, "it's lid": 9}, "it’s", "it ’s"),
        ({"it 's late": 50, "Kim's lid": 1}, "Kim's", "Kim 's"),
        ({"it 's late": 50, "let's go": 9, "let 's go": 2}, "let's it's", "let's it 's"),
        ({"it's late": 50, "it 's lid": 2}, "it's he's", "it's he's"),
        ({"l' eau": 50, "l'eau": 2}, "l'eau l'air", "l' eau l' air"),
        ({"six o'clock": 50, "cup o' tea": 2}, "o'clock o'er", "o'clock o'er"),
        ({"well - fed": 50, "well-fed": 2, "e-mail": 2}, "well-fed e-mail", "well - fed e-mail"),
        ({"well-fed": 50, "well - fed": 2}, "well-fed ill-fed", "well-fed ill-fed"),
        ({"can not do n't": 50, "cannot": 2}, "cannot", "can not"),
        ({"cannot do n't": 50, "can not": 2}, "cannot", "cannot"),
        ({"5 %": 50, "5%": 2}, "5%", "5 %"),
        ({"`` a ''": 50, '" a "': 2}, '"a"', "`` a ''"),
    ],
)
def test_each_convention_follows_the_majority(sentence_counts, text, expected):
    assert learn_tokenizer(sentence_counts).tokenize_words(text.split()) == expected.split()


def test_stored_exceptions_are_kept():
    content = {"separators": "", "latex_quotes": False, "suffixes": ["'s"], "exceptions": ["it's"]}
    assert TreebankWordTokenizer.from_json(content).tokenize_words(["it's", "he's"]) == ["it's", "he", "'s"]


@pytest.mark.full
def test_stray_tokens_of_gum_are_not_exceptions(find_mirror_files):
    paths = find_mirror_files("amir-zeldes/gum/*/const/*.ptb")
    tokenizer = learn_tokenizer(
        " ".join(tree.words) for path in paths for tree in read_trees(path, Counter())
    )
    tokens = tokenizer.tokenize_words(["It's", "it's", "reporter's", "don't", "well-fed", "Mr.", "e-mail"])
    assert " ".join(tokens) == "It 's it 's reporter 's do n't well - fed Mr. e-mail"


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        *((character, []) for character in "\u200b\u200d\ufeff\u00ad\u200f\x00\ufe0f"),
        ("\ufeffmu\u00adse\u2060um.\u200e", ["museum", "."]),
        ("the\u200bcats\u200b", ["the", "cats"]),
        ("the old\u00a0man's", ["the", "old", "man", "'s"]),
        ("❤\ufe0f", ["❤\ufe0f"]),
    ],
)
def test_invisible_characters_are_not_tokens(word, expected):
    assert PENN_TOKENIZER.split_word(word) == expected


def test_word_over_the_length_limit_is_one_token():
    assert len(PENN_TOKENIZER.split_word("(" * MAX_WORD_CHARACTERS)) == MAX_WORD_CHARACTERS
    assert PENN_TOKENIZER.split_word("( " * 20_000) == ["_".join("(" * 20_000)]
