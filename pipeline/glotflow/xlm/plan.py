"""The training runs and evaluations that the XLM config sections define, keyed by their file names."""

from collections.abc import Iterator, Sequence
from itertools import permutations, product
from typing import NamedTuple

import langcodes

from glotflow.evaluation.encoder_spec import EncoderSpec
from glotflow.results.identity.model_names import get_portable_name
from glotflow.settings.config import Config
from glotflow.settings.model_reference import format_trained_model, parse_model_reference
from glotflow.settings.tasks import XnliConfig
from glotflow.settings.xlm import (
    Initialization,
    LowResourceConfig,
    Objective,
    PretrainedConfig,
    TranslationConfig,
    XlmConfig,
)

_INITIALIZATION_LABELS = {"random": "random", "clm": "CLM", "mlm": "MLM", "emb": "EMB"}


class PretrainingSpec(NamedTuple):
    """One language model pretraining run."""

    section: PretrainedConfig
    objective: Objective
    languages: list[str]
    seed: int
    validation_languages: list[str] | None = None
    pair: str | None = None  # The `translation` entry whose monolingual text is the training data.


class PerplexitySpec(NamedTuple):
    """The perplexity evaluation of one pretrained model."""

    system: str
    task: str
    languages: list[str]


class TranslatorSpec(NamedTuple):
    """One translation model training run."""

    pair: str
    method: str  # `unsupervised`, or a `Supervision` value.
    initial_models: dict[
        str, str
    ]  # Maps `encoder` and `decoder` to the name of the model that initializes it.
    seed: int


class TranslationEvaluationSpec(NamedTuple):
    """The BLEU and chrF evaluation of one translation system."""

    pair: str
    system: str
    task: str
    directions: list[tuple[str, ...]]
    seed: int | None


class XlmPlan:
    """The runs and evaluations of the `xlm`, `low_resource`, `translation` and `xnli` sections of `config`.

    Names have a `-seedN` suffix for every seed except the first.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        self.pretraining_runs: dict[str, PretrainingSpec] = {}
        self.perplexity_evaluations: dict[str, PerplexitySpec] = {}
        self.encoders: dict[str, EncoderSpec] = {}  # The masked language models of the `xlm` section.
        self.embeddings: dict[str, tuple[str, int]] = {}  # Values are (`translation` entry, seed).
        self.translators: dict[str, TranslatorSpec] = {}
        self.translation_evaluations: dict[str, TranslationEvaluationSpec] = {}
        self.xnli_encoders: dict[str, EncoderSpec] = {}
        if config.xlm:
            self._add_xlm_section(config.xlm)
        if config.low_resource:
            self._add_low_resource_section(config.low_resource)
        for pair, section in config.translation.items():
            self._add_translation_section(pair, section)
        self._add_xnli_encoders(config.list_xnli_models())

    def _iterate_seeds(self, section: PretrainedConfig) -> Iterator[tuple[str, int]]:
        """Yield (name suffix, seed) for each seed of `section`."""
        for index, seed in enumerate(self._config.get_seeds(section.seeds)):
            yield f"-seed{seed}" if index else "", seed

    def _add_xlm_section(self, section: XlmConfig) -> None:
        languages = self._config.get_languages(section.corpora)
        for objective, (suffix, seed) in product(section.objectives, self._iterate_seeds(section)):
            name = f"xlm-{objective}{suffix}"
            system = f"XLM ({objective.upper().replace('-', '+')})"
            self.pretraining_runs[name] = PretrainingSpec(section, objective, languages, seed)
            task = "causal LM" if objective == "clm" else "masked LM"
            self.perplexity_evaluations[name] = PerplexitySpec(system, task, languages)
            if objective != "clm":
                self.encoders[name] = EncoderSpec(format_trained_model(name), system, seed)

    def _add_low_resource_section(self, section: LowResourceConfig) -> None:
        language_sets = section.list_auxiliary_language_sets(self._config.get_languages(section.corpora))
        for auxiliary_languages, (suffix, seed) in product(language_sets, self._iterate_seeds(section)):
            languages = [section.language, *sorted(set(auxiliary_languages))]
            name = f"lm-{'-'.join(languages)}{suffix}"
            system = " + ".join(langcodes.get(code, normalize=False).display_name() for code in languages)
            self.pretraining_runs[name] = PretrainingSpec(
                section, "clm", sorted(languages), seed, validation_languages=[section.language]
            )
            self.perplexity_evaluations[name] = PerplexitySpec(system, "low-resource LM", [section.language])

    def _add_translation_section(self, pair: str, section: TranslationConfig) -> None:
        directions = list(permutations(section.languages))
        if section.unsupervised:
            self.translation_evaluations[f"mt-{pair}-copy"] = TranslationEvaluationSpec(
                pair, "copy of the source", "unsupervised MT", directions, None
            )
            for initializations in section.unsupervised.starts:
                system = "enc={} dec={}".format(*map(_INITIALIZATION_LABELS.get, initializations))
                self._add_translator(pair, "unsupervised", initializations, system, directions)
        if section.supervised:
            source, target = section.languages
            method_labels = {
                "one-way": f"{source}->{target}",
                "two-way": f"{source}<->{target}",
                "back-translation": f"{source}<->{target} + BT",
            }
            for method, initialization in product(section.supervised.methods, section.supervised.starts):
                pretraining = "none" if initialization == "random" else _INITIALIZATION_LABELS[initialization]
                system = f"{method_labels[method]}, pretraining={pretraining}"
                trained_directions = directions[:1] if method == "one-way" else directions
                self._add_translator(pair, method, [initialization], system, trained_directions)

    def _add_translator(
        self,
        pair: str,
        method: str,
        initializations: Sequence[Initialization],
        system: str,
        directions: list[tuple[str, ...]],
    ) -> None:
        """Add a run per seed. `initializations` is (encoder, decoder), or a single value for both."""
        section = self._config.translation[pair]
        task = "unsupervised MT" if method == "unsupervised" else "supervised MT"
        for suffix, seed in self._iterate_seeds(section):
            initial_models = {}
            for component, initialization in (
                ("encoder", initializations[0]),
                ("decoder", initializations[-1]),
            ):
                if initialization == "random":
                    continue
                initial_model = initial_models[component] = f"mt-{pair}-{initialization}{suffix}"
                if initialization == "emb":
                    self.embeddings[initial_model] = pair, seed
                else:
                    self.pretraining_runs[initial_model] = PretrainingSpec(
                        section, initialization, sorted(section.languages), seed, pair=pair
                    )
            name = f"mt-{pair}-{method}-{'-'.join(initializations)}{suffix}"
            self.translators[name] = TranslatorSpec(pair, method, initial_models, seed)
            self.translation_evaluations[name] = TranslationEvaluationSpec(
                pair, system, task, directions, seed
            )

    def _add_xnli_encoders(self, models: list[str]) -> None:
        """Add each of `models`. A model that the workflow trains is added with all of its seeds."""
        trained_systems, external_models = set(), []
        for model in models:
            reference = parse_model_reference(model)
            if reference.origin == "trained":
                trained_systems.add(self.encoders[reference.name].system)
            else:
                external_models.append(model)
        for name, encoder in self.encoders.items():
            if encoder.system in trained_systems:
                self.xnli_encoders[name] = encoder
        for name, encoder in EncoderSpec.build_external_specs(external_models, self._config.seed).items():
            self.xnli_encoders[get_portable_name(name, encoder.system)] = encoder


def list_xnli_tests(section: XnliConfig, language: str) -> list[tuple[str, str, str]]:
    """Return (task, split, test language) for each test in `section` of the model trained on `language`."""
    tests = [("XNLI translate-train", "test", language)] if len(section.train) > 1 else []
    if language == section.source:
        tests += [("XNLI zero-shot", "test", test_language) for test_language in section.languages]
    if language == section.source and section.translated_test:
        tests.append(("XNLI translate-test", "test", language))
        tests += [
            ("XNLI translate-test", "translated_test", test_language)
            for test_language in section.translated_test
            if test_language != language
        ]
    return tests
