import pandas as pd

from glotflow.ofa.summary import summarize_scores
from glotflow.results.records import SystemMetadata, write_scores
from glotflow.results.scores import Score

INITIAL_LABEL = "OFA (without continued pretraining)"
RUNS = [  # System, stage, step, seed, and the scores of cmn, de and zu.
    ("baseline", "unadapted", None, 1, [50, 90]),
    ("OFA", "initial", 0, 1, [10, 20, 30]),
    ("OFA", "snapshot", 5, 1, [99, 99, 99]),
    ("OFA", "trained", 9, 1, [40, 60, 20]),
    ("OFA", "trained", 9, 2, [60, 70, 50]),
]


def test_summary_has_group_means_win_counts_and_learning_curves(tmp_path):
    records = [tmp_path / f"{index}.parquet" for index in range(len(RUNS))]
    for record, (system, _, step, seed, values) in zip(records, RUNS, strict=True):
        scores = [
            Score("SR", f"en-{language}", "top10", value, 7)
            for language, value in zip(("cmn", "de", "zu"), values, strict=False)
        ]
        scores += [Score("SR", "de-en", "top10", 0, 7), Score("SR", "en-de", "top1", 0, 7)]
        write_scores(record, SystemMetadata(paper="ofa", system=system, seed=seed), scores, step)
    summarize_scores(
        records,
        tmp_path / "summary.parquet",
        [("source", stage) for _, stage, *_ in RUNS],
        ["zh", "de"],
        "en",
    )
    table = (
        pd.read_parquet(tmp_path / "summary.parquet").groupby(["task", "system", "subset"])["value"].mean()
    )
    assert table["SR", "OFA"].to_dict() == {"head": 57.5, "tail": 35, "all": 50}
    assert table["SR", INITIAL_LABEL].to_dict() == {"head": 15, "tail": 30, "all": 20}
    assert table["SR", "baseline"].to_dict() == {"head": 70}
    assert table["languages won"].droplevel("subset").to_dict() == {"baseline": 2, "OFA": 2, INITIAL_LABEL: 0}
    assert table["SR by step", "OFA"].to_dict() == {"step 0": 20, "step 5": 99}
