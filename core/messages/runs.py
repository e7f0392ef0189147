"""Why a training run, or a folder of predictions, cannot be scored."""

from tumordet.core.messages import Wording


class Runs(Wording):
    DATA_MOVED = "the run's data are no longer here: say where they are with --data"
    NO_FOLDER = "no such folder"
    NO_PREDICTIONS = "has no run.json, fold<K>.json.gz or results.json.gz; to score a model, give it as --model"
    NO_FOLD_FINISHED = "no fold has finished; to score a model on other scans, give it as --model"
    DAMAGED = "damaged"
