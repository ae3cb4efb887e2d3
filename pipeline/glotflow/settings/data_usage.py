"""The data that each section trains and tests on, from which decontamination is derived."""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from glotflow.settings.model_reference import is_trained_model

# A config path, such as ("ofa", "tagging", "NER") or ("mining", "BUCC", "0").
KeyPath = tuple[str, ...]
XLM: KeyPath = ("xlm",)
SENTENCE_ENCODERS: tuple[KeyPath, ...] = (XLM, ("laser",))


class DataUsage(NamedTuple):
    """The corpora, tasks and upstream models that one section uses."""

    train_corpora: Collection[str] = ()
    test_corpora: Collection[str] = ()
    # The paths of tasks with their own files, relative to the section. The empty path is the section itself.
    tasks: Collection[KeyPath] = ()
    # The sections whose models this one evaluates or trains further.
    upstream: Collection[KeyPath] = ()


class HeldOutSources(NamedTuple):
    """The corpora and tasks whose validation and test text a corpus's training split must not contain."""

    corpora: tuple[str, ...]
    tasks: tuple[KeyPath, ...]


def get_upstream_sections(models: Iterable[str]) -> tuple[KeyPath, ...]:
    """Return the sections that train any of `models`. A `model:` reference is always to an `xlm` model."""
    return (XLM,) if any(map(is_trained_model, models)) else ()


def derive_held_out_sources(
    corpora: Collection[str], usages: Mapping[KeyPath, DataUsage]
) -> dict[str, HeldOutSources]:
    """Return, for each of `corpora`, the held-out data of every model in `usages` that uses it.

    A corpus that no model uses may be intended for any model, so it is related to all corpora and tasks.
    """
    # A group holds every corpus that the models of one section are trained or evaluated on.
    groups = {path: {*usage.train_corpora} for path, usage in usages.items() if usage.train_corpora}
    tasks_by_corpus: dict[str, set[KeyPath]] = {name: set() for name in corpora}
    all_tasks: set[KeyPath] = set()
    for path, usage in usages.items():
        upstream_paths = [upstream_path for upstream_path in usage.upstream if upstream_path in groups]
        train_corpora = set(usage.train_corpora)
        for upstream_path in upstream_paths:
            train_corpora.update(usages[upstream_path].train_corpora)
        if usage.train_corpora:
            groups[path].update(usage.test_corpora, train_corpora)
        else:
            for upstream_path in upstream_paths:
                groups[upstream_path].update(usage.test_corpora)
        section_tasks = {path + task for task in usage.tasks}
        all_tasks |= section_tasks
        for name in train_corpora:
            tasks_by_corpus[name] |= section_tasks

    unused_corpora = set(corpora).difference(*groups.values())
    sources = dict.fromkeys(unused_corpora, HeldOutSources(tuple(sorted(corpora)), tuple(sorted(all_tasks))))
    for name in set(corpora) - unused_corpora:
        related_corpora = unused_corpora.union(*(group for group in groups.values() if name in group))
        sources[name] = HeldOutSources(tuple(sorted(related_corpora)), tuple(sorted(tasks_by_corpus[name])))
    return sources
