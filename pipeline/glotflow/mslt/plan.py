"""The studies and sweep jobs that the `mslt` config section defines, keyed by their output file names."""

from itertools import combinations, product
from typing import NamedTuple

from glotflow.settings.config import Config
from glotflow.settings.mslt import MsltConfig, MsltModelConfig
from glotflow.settings.tasks import FineTuningConfig

LanguageSet = tuple[str, ...]  # Sorted. The empty set denotes the model before fine-tuning.


class StudySpec(NamedTuple):
    """A model and a task, fine-tuned once for every language set."""

    name: str
    model: MsltModelConfig
    task: str | None  # None for a decoder.
    training: FineTuningConfig | None


class SweepSpec(NamedTuple):
    """One job: the language `sets` of a study that are trained with `seed`."""

    study: str
    seed: int
    sets: list[LanguageSet]
    compared: bool  # Whether the sets' sentence embeddings are saved for CKA.


def format_set_name(languages: LanguageSet) -> str:
    """Return the name of the set `languages` in file names and tables."""
    return ",".join(languages) or "untuned"


def list_incremental_sets(languages: LanguageSet) -> list[LanguageSet]:
    """Return the set of each non-empty prefix of `languages`."""
    return [tuple(sorted(set(languages[:count]))) for count in range(1, len(languages) + 1)]


class MsltPlan:
    """The `studies` and `sweeps` of `config`. Both are empty if it has no `mslt` section."""

    def __init__(self, config: Config) -> None:
        self.studies: dict[str, StudySpec] = {}
        self.sweeps: dict[str, SweepSpec] = {}
        if not (section := config.mslt):
            return
        for (name, model), (task, task_config) in product(section.encoders.items(), section.tasks.items()):
            self.studies[f"{name}.{task}"] = StudySpec(
                name, model, task, _override_learning_rate(task_config.training, model)
            )
        for name, model in section.decoders.items():
            training = (
                _override_learning_rate(section.instructions.training, model)
                if section.instructions
                else None
            )
            self.studies[name] = StudySpec(name, model, None, training)
        seeds = config.get_seeds(section.seeds)
        for (name, study), seed in product(self.studies.items(), seeds):
            compared = bool(section.compared and study.task)
            include_untuned = seed == seeds[0] and (compared or not study.task)
            for group, sets in _group_sets(section, bool(study.training), include_untuned).items():
                saves_embeddings = compared and sets[0] in [(), *list_incremental_sets(section.ladder)]
                self.sweeps[f"{name}/{group}.{seed}"] = SweepSpec(name, seed, sets, saves_embeddings)


def _group_sets(
    section: MsltConfig, include_tuned: bool, include_untuned: bool
) -> dict[str, list[LanguageSet]]:
    """Return the language sets of each job.

    Grouping is by a set's last language in `pool`, so appending a language changes no existing job.
    """
    group_by_set: dict[LanguageSet, str] = {(): "ladder"} if include_untuned else {}
    if include_tuned:
        group_by_set |= {tuple(sorted(set(languages))): "" for languages in section.sets}
        for languages in combinations(dict.fromkeys(section.pool), section.set_size):
            group_by_set[tuple(sorted(languages))] = f"with-{languages[-1]}"
        group_by_set |= dict.fromkeys(list_incremental_sets(section.ladder), "ladder")
    groups: dict[str, list[LanguageSet]] = {}
    for languages, group in group_by_set.items():
        # Snakemake cannot submit a cluster job whose wildcard contains a comma.
        ungrouped_name = format_set_name(languages).replace(",", "_")
        groups.setdefault(group if group and section.share_jobs else ungrouped_name, []).append(languages)
    return groups


def _override_learning_rate(training: FineTuningConfig, model: MsltModelConfig) -> FineTuningConfig:
    return training.model_copy(update={"learning_rate": model.learning_rate or training.learning_rate})
