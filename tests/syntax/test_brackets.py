from collections import Counter
from pathlib import Path
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from glotflow.errors import InputError
from glotflow.io.parquet import write_shards
from glotflow.syntax.treebank.brackets import MAX_DEPTH, parse_numbered_trees, parse_tree, read_trees
from glotflow.syntax.treebank.storage import prepare_treebank, read_stored_trees, sample_stored_trees
from tests.helpers import run_cli_subprocess, sample_tree, write_file

NORMALIZED_TREE = "(S (NP (PRP She)) (VP (VBD left) (NP (CD 0))) (. .))"


@pytest.mark.parametrize(
    "layout",
    [
        f"{NORMALIZED_TREE}\n",
        NORMALIZED_TREE,
        f"( {NORMALIZED_TREE} )\r\n\r\n",
        f"(ROOT\n  {NORMALIZED_TREE.replace(' ', chr(10) + chr(9))})\n",
        f"(TOP ({NORMALIZED_TREE}))",
        f"( {NORMALIZED_TREE} (ID a,1))\n",
        "((S-1 (NP-SBJ=2 (PRP She)) (VP (VBD left) (S (NP (-NONE- *-2))) (NP-TMP (CD 0))) (. .)))",
        "( (S (CODE {COM:x}) (NP (PRP She)) (NP-OB1 *pro*) (VP (VBD left) (C 0) (NP (CD 0))) (. .)) (ID 1))",
        "( (S (NP (PRP She-she)) (VP (VBD left-leave) (NP (CD 0-0))) (. .-.)) (ID 1))",
    ],
)
def test_all_layouts_normalize_to_the_same_tree(tmp_path, layout):
    path = write_file(tmp_path / "a", "\ufeff" + layout * 3)
    assert list(map(str, read_trees(path))) == [NORMALIZED_TREE] * 3


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("( (NN Title) )", "(TOP (NN Title))"),
        ("(ROOT (NP (NN a)) (. .))", "(TOP (NP (NN a)) (. .))"),
        ("(NP (SYM *) (-LRB- -LRB-) (NN x-ray))", "(NP (SYM *) (-LRB- -LRB-) (NN x-ray))"),
    ],
)
def test_rootless_trees_and_literal_symbols_are_normalized(text, expected):
    assert str(parse_tree(text)) == expected


def test_tree_without_words_is_dropped_and_counted(tmp_path):
    process = run_cli_subprocess(
        "trees", write_file(tmp_path / "a", f"( (S (-NONE- *)) )\n(())\n{NORMALIZED_TREE}")
    )
    assert (process.stdout, process.stderr) == (f"{NORMALIZED_TREE}\n", "dropped: 2 (no words)\n")


@pytest.mark.parametrize(
    ("malformed_tree", "message"),
    [
        (NORMALIZED_TREE[:-1], r"missing '\)'"),
        (f"( {NORMALIZED_TREE}", r"missing '\)'"),
        (f"{NORMALIZED_TREE})", r"unexpected '\)'"),
        ("(NP the dog)", "separate bracket"),
        ("(NP (DT the) dog)", "separate bracket"),
        ("Section 2", "outside any tree"),
        ("(S " * 100_000, "maximum depth"),
    ],
    ids=lambda text: text[:12],
)
def test_malformed_tree_is_rejected_with_its_line_number(tmp_path, malformed_tree, message):
    path = write_file(tmp_path / "a.mrg", f"{NORMALIZED_TREE}\n{malformed_tree}\n{NORMALIZED_TREE}\n")
    with pytest.raises(InputError, match=f"a.mrg:2: .*{message}"):
        prepare_treebank([path], tmp_path / "output")
    assert not (tmp_path / "output").exists()


def test_tree_of_maximum_depth_round_trips():
    text = "(S " * MAX_DEPTH + "(T a)" + ")" * MAX_DEPTH
    assert str(parse_tree(text)) == text


@given(st.integers())
def test_random_tree_round_trips(seed):
    tree = sample_tree(Random(seed), 20)
    assert parse_tree(str(tree)) == tree


@given(st.lists(st.sampled_from(["(", ")", "(S", "(T a)", "a", " ", "\n", "(TOP", "(-NONE- *)", "(ID 1)"])))
def test_arbitrary_text_round_trips_or_raises_input_error(fragments):
    try:
        trees = [
            tree for _, tree in parse_numbered_trees(enumerate("".join(fragments).split("\n"), 1), Path("a"))
        ]
    except InputError:
        return
    assert all(parse_tree(str(tree)) == tree for tree in trees if tree.words)


def test_held_out_splits_are_the_last_trees_and_are_removed_from_train(tmp_path):
    text = "(S (T w19))" + "".join(f"(S (T w{index}))" for index in range(1, 20))
    prepare_treebank([write_file(tmp_path / "a", text)], tmp_path / "output")
    train, valid, test = (
        [tree.words[0] for tree in read_stored_trees([tmp_path / "output"], split)]
        for split in ("train", "valid", "test")
    )
    assert (train, valid, test) == ([f"w{index}" for index in range(1, 16)], ["w16", "w17"], ["w18", "w19"])


@pytest.mark.full
@pytest.mark.parametrize(
    ("pattern", "expected_count"),
    [
        ("UCD*/**/*.tree", 21_731),
        ("amir*/**/*.ptb", 13_263),
        ("ajb129/**/*.psd", 216),
        ("antonkarl/**/*.psd", 755),
    ],
)
def test_public_treebanks_are_normalized(find_mirror_files, pattern, expected_count):
    dropped_counts = Counter()
    trees = [tree for path in find_mirror_files(pattern) for tree in read_trees(path, dropped_counts)]
    assert len(trees) + dropped_counts.total() == expected_count
    assert not {word for tree in trees for word in tree.words} & {"*T*-1", "*pro*", "*con*", "*を*", "og-og"}
    assert not [span for tree in trees for span in tree.spans if "-" in span.label[1:] or span.label == "ID"]


@pytest.mark.parametrize(
    ("max_trees", "expected_indices"), [(6, [0, 1, 3, 5, 6, 8]), (2, [0, 5]), (99, range(10))]
)
def test_sampled_trees_are_evenly_spaced(tmp_path, max_trees, expected_indices):
    write_shards(tmp_path / "test", ["tree"], ((index, f"(S (N w{index}))") for index in range(10)))
    trees = sample_stored_trees([tmp_path], "test", max_trees)
    assert [tree.words for tree in trees] == [[f"w{index}"] for index in expected_indices]
