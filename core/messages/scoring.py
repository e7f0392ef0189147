"""Why predictions cannot be scored, or a model calibrated."""

from tumordet.core.messages import Wording


class ScoringError(Wording):
    OTHER_CLASSES = "its model's classes are not the other folds' ({classes})"
    NOTHING_SCORED = "no prediction could be scored against these data[{example}]"
    PREDICTED_TWICE = "[{source}] is predicted twice"
    DATA_MISSING = "[{source}: {cause}; ]give all of its data with --data"
    NOT_A_RUN = "not a training run: its {name} is missing or damaged"
