"""The models that need no gradient descent: WiSARD, k-NN and the random forest."""

import numpy as np

from nidsd.features.errors import NidsdError
from nidsd.models.architectures.codebook import labelled_vectors
from nidsd.models.architectures.forest import MAX_DEPTH
from nidsd.models.architectures.wisard import Wisard
from nidsd.models.info import Architecture
from nidsd.models.training.recipe import LabelledInputs, Trained, TrainingInput

MAX_NEIGHBOURS = 100_000  # rows that k-NN keeps
MAX_TREE_ROWS = 300_000
TREES = 100


def train(job: TrainingInput) -> Trained:
    return {"wisard": _wisard, "knn": _neighbours, "forest": _forest}[job.recipe.architecture](job)


def _wisard(job: TrainingInput) -> Trained:
    inputs, labels, _ = job.training
    if parent := job.recipe.parent:
        if len(parent.info.classes) != job.classes:
            raise NidsdError(f"model {parent.info.name}: it cannot be given further classes")
        tensors = {name: tensor.copy() for name, tensor in parent.tensors.items()}
        network = Wisard(tensors, job.classes, job.preprocessor)
    else:
        network = Wisard.blank(inputs, job.classes, job.preprocessor, job.recipe.seed)
    network.learn(inputs, labels)
    architecture = Architecture(name="wisard", kind="wisard", settings={"classes": job.classes})
    return Trained(architecture, network.tensors(), [])


def _neighbours(job: TrainingInput) -> Trained:
    inputs, labels, _ = _at_most(MAX_NEIGHBOURS, job)
    tensors = labelled_vectors(inputs, labels, job.classes)
    return Trained(Architecture(name="knn", kind="neighbours"), tensors, [])


def _forest(job: TrainingInput) -> Trained:
    from sklearn.ensemble import RandomForestClassifier

    forest = RandomForestClassifier(TREES, max_depth=MAX_DEPTH, random_state=job.recipe.seed)
    trees = [one.tree_ for one in forest.fit(*_at_most(MAX_TREE_ROWS, job)[:2]).estimators_]
    sizes = [tree.node_count for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])
    children = np.concatenate([np.c_[tree.children_left, tree.children_right] for tree in trees])
    itself = np.arange(len(children))[:, np.newaxis]
    shares = np.zeros((len(children), job.classes), dtype=np.float32)
    shares[:, forest.classes_] = np.concatenate([tree.value[:, 0] for tree in trees])
    tensors = {
        "roots": roots,
        "children": np.where(
            children < 0, itself, children + np.repeat(roots, sizes)[:, np.newaxis]
        ),
        "feature": np.concatenate([np.maximum(tree.feature, 0) for tree in trees]),
        "threshold": np.concatenate([tree.threshold for tree in trees]),
        "shares": shares,
    }
    return Trained(Architecture(name="forest", kind="forest"), tensors, [])


def _at_most(count: int, job: TrainingInput) -> LabelledInputs:
    inputs, labels, _ = job.training
    shuffled = np.random.default_rng(job.recipe.seed).permutation(len(labels))
    # The first rows of each class go to the front, so that a rare one is kept whole.
    is_first = np.zeros(len(labels), dtype=bool)
    for label in range(job.classes):
        is_first[np.flatnonzero(labels[shuffled] == label)[: count // (10 * job.classes)]] = True
    kept = np.sort(np.concatenate([shuffled[is_first], shuffled[~is_first]])[:count])
    return LabelledInputs(inputs[kept], labels[kept], None)
