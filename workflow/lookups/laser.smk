"""The LASER models of the run."""

LASER_NAME_BY_OBJECTIVE = {"translation": "laser", "ranking": "laser-ranking"}
LASER_LABELS = {"laser": "LASER", "laser-ranking": "LASER (ranking)"}
# The objective of each model, by the model's name.
LASER_OBJECTIVES = {
    LASER_NAME_BY_OBJECTIVE[objective]: objective for objective in (settings.laser.objectives if settings.laser else ())
}


def uses_ranking_objective(wildcards):
    """Return whether the LASER model that the wildcards name is trained by translation ranking."""
    return LASER_OBJECTIVES[wildcards.name] == "ranking"


def get_laser_training(wildcards):
    """Return the training settings of a LASER model's objective."""
    return settings.laser.ranking if uses_ranking_objective(wildcards) else settings.laser.training
