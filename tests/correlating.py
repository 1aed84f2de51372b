"""The pipeline under a model whose probabilities a test makes up."""

import numpy as np

from nidsd.daemon.config.schema import Config
from nidsd.daemon.detection.classifier.classifier import Classifier
from nidsd.daemon.pipeline.pipeline import Pipeline
from nidsd.daemon.pipeline.sink import Sink
from nidsd.features.context.feature_names import GATEWAY_FEATURES, TRY_FEATURES
from nidsd.models.classes import default_families
from nidsd.models.info import Architecture, ModelInfo, Training
from nidsd.models.model import Model
from nidsd.models.preprocessing import Preprocessor
from tests.running import feed
from tests.traffic import START, in_order

RELEASED_FEATURES = GATEWAY_FEATURES[: -len(TRY_FEATURES)]  # what the models of 0.2 read


class MadeUpModel(Model):
    """`opinion` takes a row's features by name, and gives a class and its probability."""

    def __init__(self, opinion, classes, families=None, features=RELEASED_FEATURES):
        classes, width = ["benign", *classes], len(features)
        info = ModelInfo(
            name="made-up",
            architecture=Architecture(name="none"),
            features=list(features),
            preparation="z",
            classes=classes,
            families=families or default_families(classes),
            training=Training(data=[], rows=0),
        )
        weights = {
            "layers.0.weight": np.zeros((len(classes), width), np.float32),
            "layers.0.bias": np.zeros(len(classes), np.float32),
        }
        super().__init__(info, Preprocessor.fit(np.zeros((1, width)), False).tensors() | weights)
        self._opinion = opinion

    def probabilities(self, rows, position=0):
        result = np.zeros((len(rows), len(self.info.classes)), np.float32)
        for out, row in zip(result, rows.tolist(), strict=True):
            name, probability = self._opinion(dict(zip(self.info.features, row, strict=True)))
            out[0] = 1 - probability
            out[self.info.classes.index(name)] += probability
        return result


class Events(Sink, list):
    """Every event, and after `correlate` the statistics."""

    def write_event(self, event):
        self.append(event)

    @property
    def starts(self):
        return [one for one in self if one.state == "start" and not one.finding.is_lead]

    @property
    def leads(self):
        return [one for one in self if one.state == "start" and one.finding.is_lead]


def correlate(packets, model, **settings):
    config, events = Config(**{"threads": 1} | settings), Events()
    with Pipeline(config, [Classifier(config, model=model)], [events]) as pipeline:
        feed(pipeline.meter, in_order(packets))
        pipeline.finish()
        events.stats = pipeline.stats()
    return events


def seconds(event):
    return event.time / 1e6 - START
