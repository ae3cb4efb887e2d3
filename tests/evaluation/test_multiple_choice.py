import numpy as np
import pandas as pd
import pytest
import torch

from glotflow.data.labeled.prompts import read_choices
from glotflow.demo import prompts
from glotflow.evaluation.multiple_choice import compute_log_likelihoods, score_choices
from glotflow.models.huggingface.loading import load_causal_model
from tests.helpers import ROOT, write_file

GENERATORS = {
    "causes": prompts.generate_xcopa,
    "blanks": prompts.generate_xwinograd,
    "stories": prompts.generate_xstorycloze,
}


def test_batched_log_likelihoods_match_unbatched_ones(demo):
    model, tokenizer = load_causal_model(demo / "models/bloom")
    contexts = ["The dog", "The old cat sees the", "Ç"]
    continuations = [" sleeps.", " birds near the king.", " ğ"]
    expected = []
    for context, continuation in zip(contexts, continuations, strict=True):
        ids = tokenizer(context + continuation).input_ids
        log_probabilities = model(torch.tensor([ids])).logits[0].log_softmax(1)
        expected.append(
            sum(
                log_probabilities[index - 1, ids[index]].item()
                for index in range(len(tokenizer(context).input_ids), len(ids))
            )
        )
    assert compute_log_likelihoods(model, tokenizer, contexts, continuations) == pytest.approx(
        expected, abs=1e-3
    )


@pytest.mark.full
@pytest.mark.parametrize("dataset", ["stories", "causes", "xcopa", "xwinograd"])
def test_smollm_log_likelihoods_match_lm_evaluation_harness(dataset, request, tmp_path):
    patterns = {
        "xcopa": "cambridgeltl/xcopa/*/data/*/test.{}.jsonl",
        "xwinograd": "yandex-research/*/*/dataset.tsv",
    }
    find_files = dataset in patterns and request.getfixturevalue("find_mirror_files")
    model = load_causal_model("HuggingFaceTB/SmolLM2-135M", dtype=torch.float32)
    for language, reference in (
        pd.read_csv(ROOT / "tests/fixtures/harness.tsv", sep="\t")
        .query("data == @dataset")
        .groupby("language")
    ):
        path = (
            find_files(patterns[dataset].format(language))[0]
            if find_files
            else write_file(tmp_path / "a", GENERATORS[dataset](language))
        )
        _, items = score_choices(
            *model, dataset, language, list(read_choices(path, language))[: len(reference)]
        )
        np.testing.assert_allclose(
            [item["log-likelihoods"] for item in items], reference[["first", "second"]], atol=2e-3
        )
