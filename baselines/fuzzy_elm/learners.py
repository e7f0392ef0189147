"""The extreme learning machine, and the four classifiers that the paper compares it with.

Each is stored as plain arrays. scikit-learn's models can only be saved as pickles, so their arrays are the training
features, and they are fitted again, with the same seed, as a model is opened.
"""

from collections.abc import Callable
from typing import Literal

import numpy as np
from pydantic import Field

from tumordet.core.settings import Section
from tumordet.detector.two_stage.detections import sigmoid

Arrays = dict[str, np.ndarray]
Scorer = Callable[[np.ndarray], np.ndarray]  # from (N, features) to (N, labels) logits

_ELM_GAIN = 6.0  # its outputs aim at 0 and 1; as logits, that gap is about 99% among four labels


class Learner(Section):
    kind: Literal["elm", "svm", "random-forest", "naive-bayes", "knn"] = "elm"
    hidden: int = Field(1000, gt=0)  # the machine's nodes, kept below the number of slices
    ridge: float = Field(1.0, gt=0)
    trees: int = Field(100, gt=0)
    neighbours: int = Field(5, gt=0)

    def fit(self, features: np.ndarray, targets: np.ndarray, seed: int) -> Arrays:
        """`features` are standardised, and `targets` hold every label from 0."""
        if self.kind != "elm":
            return {"features": features, "targets": targets, "seed": np.array([seed])}
        rng, nodes = np.random.default_rng(seed), min(self.hidden, len(features) - 1)
        weights = rng.standard_normal((features.shape[1], nodes), np.float32) * np.float32(2 / features.shape[1] ** 0.5)
        biases = rng.standard_normal(nodes, np.float32)
        hidden = sigmoid(features @ weights + biases).astype(np.float64)
        wanted = np.eye(targets.max() + 1)[targets]
        outputs = np.linalg.solve(hidden.T @ hidden + self.ridge * np.eye(nodes), hidden.T @ wanted)
        return {"weights": weights, "biases": biases, "outputs": outputs.astype(np.float32)}

    def open(self, arrays: Arrays) -> Scorer:
        if self.kind == "elm":
            return lambda x: _ELM_GAIN * sigmoid(x @ arrays["weights"] + arrays["biases"]) @ arrays["outputs"]
        from sklearn import ensemble, naive_bayes, neighbors, svm

        features, targets = arrays["features"], arrays["targets"]
        if self.kind == "svm":
            margins = svm.SVC().fit(features, targets).decision_function
            return margins if targets.max() > 1 else lambda x: margins(x)[:, None] * np.array([-1, 1])
        model = {
            "random-forest": ensemble.RandomForestClassifier(self.trees, random_state=int(arrays["seed"][0])),
            "naive-bayes": naive_bayes.GaussianNB(),
            "knn": neighbors.KNeighborsClassifier(min(self.neighbours, len(features))),
        }[self.kind].fit(features, targets)
        return lambda x: np.log(model.predict_proba(x).clip(1e-3))
