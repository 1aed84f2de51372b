"""The models that need no descent: WiSARD, k-NN and the random forest."""

import numpy as np

from nidsd.features.errors import NidsdError
from nidsd.models.architectures.codebook import labelled_vectors
from nidsd.models.architectures.forest import MAX_DEPTH
from nidsd.models.architectures.wisard import Wisard
from nidsd.models.info import Architecture
from nidsd.models.training.recipe import Examples, Trained, TrainingInput

MAX_NEIGHBOURS = 100_000  # rows that k-NN keeps
MAX_TREE_ROWS = 300_000
TREES = 100


def train(lesson: TrainingInput) -> Trained:
    return {"wisard": _wisard, "knn": _neighbours, "forest": _forest}[lesson.recipe.architecture](
        lesson
    )


def _wisard(lesson: TrainingInput) -> Trained:
    inputs, labels, _ = lesson.training
    if parent := lesson.recipe.parent:
        if len(parent.info.classes) != lesson.classes:
            raise NidsdError(f"model {parent.info.name}: it cannot be given further classes")
        tensors = {name: tensor.copy() for name, tensor in parent.tensors.items()}
        network = Wisard(tensors, lesson.classes, lesson.preparation)
    else:
        network = Wisard.blank(inputs, lesson.classes, lesson.preparation, lesson.recipe.seed)
    network.learn(inputs, labels)
    architecture = Architecture(name="wisard", kind="wisard", settings={"classes": lesson.classes})
    return Trained(architecture, network.tensors(), [])


def _neighbours(lesson: TrainingInput) -> Trained:
    inputs, labels, _ = _at_most(MAX_NEIGHBOURS, lesson)
    tensors = labelled_vectors(inputs, labels, lesson.classes)
    return Trained(Architecture(name="knn", kind="neighbours"), tensors, [])


def _forest(lesson: TrainingInput) -> Trained:
    from sklearn.ensemble import RandomForestClassifier

    forest = RandomForestClassifier(TREES, max_depth=MAX_DEPTH, random_state=lesson.recipe.seed)
    trees = [one.tree_ for one in forest.fit(*_at_most(MAX_TREE_ROWS, lesson)[:2]).estimators_]
    sizes = [tree.node_count for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])
    children = np.concatenate([np.c_[tree.children_left, tree.children_right] for tree in trees])
    itself = np.arange(len(children))[:, np.newaxis]
    shares = np.zeros((len(children), lesson.classes), dtype=np.float32)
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


def _at_most(count: int, lesson: TrainingInput) -> Examples:
    inputs, labels, _ = lesson.training
    kept = np.sort(np.random.default_rng(lesson.recipe.seed).permutation(len(labels))[:count])
    return Examples(inputs[kept], labels[kept], None)
