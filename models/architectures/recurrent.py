"""One recurrent layer, which reads the features eight at a step, and a dense layer."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from nidsd.models.info import Architecture
from nidsd.models.preprocessing import Floats, Preprocessor

STEP = 8


def sigmoid(values: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(0.5 * values)


# Each takes the sums from the input and from the state, and gives the next state and memory.
def rnn(new: Floats, old: Floats, state: Floats, memory: Floats) -> tuple[Floats, Floats]:
    return np.tanh(new + old), memory


def lstm(new: Floats, old: Floats, state: Floats, memory: Floats) -> tuple[Floats, Floats]:
    input_gate, forget_gate, candidate, output_gate = np.split(new + old, 4, axis=1)
    memory = sigmoid(forget_gate) * memory + sigmoid(input_gate) * np.tanh(candidate)
    return sigmoid(output_gate) * np.tanh(memory), memory


def gru(new: Floats, old: Floats, state: Floats, memory: Floats) -> tuple[Floats, Floats]:
    reset, update, _ = np.split(sigmoid(new + old), 3, axis=1)
    width = state.shape[1]
    candidate = np.tanh(new[:, -width:] + reset * old[:, -width:])
    return update * state + (1 - update) * candidate, memory


CELLS = {"rnn": rnn, "lstm": lstm, "gru": gru}


@dataclass(frozen=True)
class Recurrent:
    """The forward pass of an RNN, LSTM or GRU."""

    cell: str
    tensors: Mapping[str, Floats]
    preprocessor: Preprocessor

    def scores(self, values: Floats) -> Floats:
        tensors, inputs = self.tensors, self.preprocessor.standardise(values)
        steps = np.pad(inputs, ((0, 0), (0, -inputs.shape[1] % STEP))).reshape(
            len(inputs), -1, STEP
        )
        state = memory = np.zeros((len(inputs), tensors["out.weight"].shape[1]), dtype=np.float32)
        for step in steps.transpose(1, 0, 2):
            new = step @ tensors["cell.weight_ih_l0"].T + tensors["cell.bias_ih_l0"]
            old = state @ tensors["cell.weight_hh_l0"].T + tensors["cell.bias_hh_l0"]
            state, memory = CELLS[self.cell](new, old, state, memory)
        return state @ tensors["out.weight"].T + tensors["out.bias"]


def load(
    architecture: Architecture, tensors: Mapping[str, Floats], preprocessor: Preprocessor
) -> Recurrent:
    return Recurrent(architecture.name, tensors, preprocessor)
