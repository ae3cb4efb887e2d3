from math import comb

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from glotflow.data.labeled.items import Item
from glotflow.errors import GlotflowError
from glotflow.models.huggingface.continuations import compute_continuation_losses
from glotflow.models.huggingface.loading import load_causal_model
from glotflow.mslt.decoders import add_lora_adapters, build_response_requests, tune_decoder
from glotflow.mslt.plan import MsltPlan
from glotflow.mslt.sweep import run_sweep, select_eligible_rows, split_budget
from glotflow.settings.load import get_preset_path, load_config
from glotflow.settings.mslt import LoraTrainingConfig
from glotflow.training.checkpoint import Checkpoint


@given(st.integers(1, 5), st.integers(5, 40), st.integers(0, 9))
def test_every_set_gets_the_same_item_ids_for_a_budget(language_count, budget, seed):
    rows_by_language = split_budget(dict.fromkeys("abcde"[:language_count], range(40)), budget, seed)
    assert np.ptp(list(map(len, rows_by_language.values()))) <= 1
    assert sorted(np.concatenate(list(rows_by_language.values()))) == sorted(
        select_eligible_rows(range(40), budget)
    )


def test_missing_rows_do_not_change_the_other_selected_ids():
    item_ids = {"a": np.arange(1_000), "b": np.arange(3, 1_000), "c": np.delete(np.arange(1_000), [5, 500])}
    selected_ids = [item_ids[code][rows] for code, rows in split_budget(item_ids, 900, 1).items()]
    assert len(set(np.concatenate(selected_ids))) >= 895


def test_a_language_needs_only_its_partition_of_the_budget():
    assert [
        len(set(rows))
        for rows in split_budget({"a": range(12), "b": range(10), "c": range(99)}, 30, 1).values()
    ] == [10] * 3
    with pytest.raises(GlotflowError, match="requires 15 training items in 'b', but it has 10"):
        split_budget({"b": range(10), "c": range(99)}, 30, 1)


def test_a_grouped_job_resumes_at_the_interrupted_set(tmp_path):
    visited = []

    def run_set(languages, checkpoint, score_path):
        visited.append(languages[0])
        if visited == ["a", "b"]:
            raise KeyboardInterrupt
        score_path.parent.mkdir(exist_ok=True)
        score_path.touch()

    arguments = [("a",), ("b",), ("c",)], run_set, tmp_path / "out", tmp_path / "checkpoints"
    with pytest.raises(KeyboardInterrupt):
        run_sweep(*arguments)
    run_sweep(*arguments)
    assert visited == ["a", "b", "b", "c"]
    assert len(list((tmp_path / "out").iterdir())) == 3


@pytest.mark.parametrize("share_jobs", [False, True])
def test_each_set_is_trained_once_and_a_new_candidate_changes_no_existing_job(share_jobs):
    def plan_jobs(pool):
        overrides = {"pool": pool.split(), "seeds": [1], "share_jobs": share_jobs}
        sweeps = MsltPlan(load_config([get_preset_path("small")], {"mslt": overrides})).sweeps
        return {name: sweep for name, sweep in sweeps.items() if sweep.study == "XLM-R.POS"}

    original_jobs, extended_jobs = plan_jobs("ar de en es fr ru"), plan_jobs("ar de en es fr ru zh")
    assert original_jobs == {name: extended_jobs[name] for name in original_jobs}
    assert not any("," in name for name in extended_jobs)  # Snakemake cannot submit such a job to a cluster.
    sets = [languages for sweep in extended_jobs.values() for languages in sweep.sets]
    assert len(set(sets)) == len(sets)
    assert np.bincount(list(map(len, sets))).tolist() == [1, 1, 1, comb(7, 3), 1, 1]


def test_lora_trains_on_the_response_only_and_unloading_restores_the_model(demo, tmp_path):
    network, tokenizer = load_causal_model(demo / "models/bloom")
    requests = build_response_requests(
        tokenizer, [Item("The dog.", ("Say. " * count,)) for count in (1, 50)], 20
    )
    for request in requests:
        assert len(request.ids) <= 20
        assert tokenizer.decode(request.ids[-request.continuation_length :]) == "The dog.</s>"
    ids, response_length = torch.tensor([requests[0].ids]), requests[0].continuation_length
    labels = ids.masked_fill(torch.arange(ids.shape[1]) < ids.shape[1] - response_length, -100)
    initial_losses = compute_continuation_losses(network, requests).detach()
    torch.testing.assert_close(initial_losses[:response_length].mean(), network(ids, labels=labels).loss)
    training = LoraTrainingConfig(steps=20, warmup=0, learning_rate=0.01, rank=4)
    peft_model = add_lora_adapters(network, training)
    assert {name.split(".")[-4] for name, weight in network.named_parameters() if weight.requires_grad} == {
        "query_key_value"
    }
    with Checkpoint(tmp_path) as checkpoint:
        tune_decoder(network, requests, requests, training, 1, checkpoint)
    assert compute_continuation_losses(network, requests).mean() < initial_losses.mean() - 1
    peft_model.unload()
    torch.testing.assert_close(compute_continuation_losses(network, requests), initial_losses, rtol=0, atol=0)
