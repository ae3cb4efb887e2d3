"""The plan of the `rnng` section, and the input functions of its rules."""

from glotflow.errors import exit_on_error
from glotflow.syntax.plan import RnngPlan
from glotflow.syntax.registry import LANGUAGE_MODELS

with exit_on_error():
    RNNG_PLAN = RnngPlan(settings)

if settings.rnng and settings.rnng.batch_sweep and not (settings.treebank or "treebank" in settings.licensed):
    logger.warning("rnng.batch_sweep is skipped: it requires a 'treebank' section, such as the Penn Treebank")


def get_derivation_spec(wildcards):
    """Return the specification of the derivations that the wildcards name."""
    return RNNG_PLAN.derivations[wildcards.data]


def get_derivation_inputs(wildcards):
    """Return the training trees, the evaluation data whose sentences are removed, and any initial model."""
    spec = get_derivation_spec(wildcards)
    return {
        "trees": TREE_DIRECTORIES[spec.tree_source],
        "gold": TREE_DIRECTORIES["treebank"] if spec.tree_source == "silver" else [],
        "suites": get_syntaxgym_paths(wildcards),
        "initial_model": spec.initial_model or [],
    }


def get_syntaxgym_paths(wildcards):
    """Return the files of the SyntaxGym suites."""
    return get_source_paths(settings.rnng.syntaxgym)


def get_rnng_run(wildcards):
    """Return the specification of the RNNG or LSTM training run that the wildcards name."""
    return RNNG_PLAN.runs[wildcards.run]


def select_model_configs(*names):
    """Return the job arguments `names`, which hold the model settings of the training run."""
    return {name: lambda wildcards, name=name: get_rnng_run(wildcards).model_configs[name] for name in names}


def get_rnng_test(wildcards):
    """Return the specification of the evaluation on test trees that the wildcards name."""
    return RNNG_PLAN.evaluations[wildcards.test]


def build_rnng_metadata(run_name):
    """Return the `system_metadata` of the training run `run_name`."""
    run = RNNG_PLAN.runs[run_name]
    return build_system_metadata("rnng", run.system, run.seed)
