"""The layouts of flow files: each column's name and what goes in it."""

from collections.abc import Callable, Mapping
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nidsd.features.context.feature_names import GATEWAY_FEATURES
from nidsd.features.context.gateway import gateway_features
from nidsd.features.context.hosts import Context
from nidsd.features.flows.snapshots import Snapshots
from nidsd.features.needs import Needs
from nidsd.features.rows import cic
from nidsd.features.rows.lycos import lycos_features
from nidsd.features.rows.lycos_names import LYCOS_FEATURES, LYCOS_WHOLE_NUMBERS


class Cell(IntEnum):
    """What a column holds. cells.pxd has the same names in the same order, and explains them."""

    WHOLE, REAL, SECONDS = range(3)
    MICROSECONDS, OBSERVED_AT, SOLICITED, FIRST_PORT, SECOND_PORT, PROTOCOL = range(3, 9)
    JAVA_TIME, LOCAL_TIME, FLOW_ID, FIRST_ADDRESS, SECOND_ADDRESS, TEXT = range(9, 15)


class Layout(NamedTuple):
    """A set of features, and the columns of a flow file that has them."""

    name: str
    columns: Mapping[str, Cell]
    features: tuple[str, ...]  # the columns that `compute` gives, in their order
    compute: Callable[[Snapshots, Context], NDArray[np.floating[Any]]]
    needs: Needs = Needs.ROWS
    label: str = "label"  # its column, which the layout may lack
    no_label: str = "NeedLabel"

    @property
    def observes(self) -> bool:
        """Whether a row is of an observation, and not of a finished flow."""
        return Needs.OBSERVATIONS in self.needs


def _cells(features: Mapping[str, str], *identity: tuple[str, Cell | None]) -> dict[str, Cell]:
    """The identity's columns come first; None marks a feature among them."""
    whole = LYCOS_WHOLE_NUMBERS | {"fwd_window", "bwd_window", "fwd_ip_header_min"}
    cells = {
        name: Cell.WHOLE if source in whole or source.endswith("_tot") else Cell.REAL
        for name, source in features.items()
    }
    return {name: cells[name] if cell is None else cell for name, cell in identity} | cells


_LYCOS = _cells(
    {name: name for name in LYCOS_FEATURES},
    *[("flow_id", Cell.FLOW_ID), ("src_addr", Cell.FIRST_ADDRESS), ("src_port", None)],
    *[("dst_addr", Cell.SECOND_ADDRESS), ("dst_port", None), ("ip_prot", None)],
    ("timestamp", Cell.MICROSECONDS),
)
_CIC = _cells(
    cic.CIC_FEATURES,
    *[("Flow ID", Cell.FLOW_ID), ("Src IP", Cell.FIRST_ADDRESS), ("Src Port", None)],
    *[("Dst IP", Cell.SECOND_ADDRESS), ("Dst Port", None), ("Protocol", None)],
    ("Timestamp", Cell.JAVA_TIME),
) | dict.fromkeys(cic.CIC_ROUNDED_DOWN, Cell.WHOLE)
_CICFLOWMETER = (
    _cells(
        cic.CICFLOWMETER_FEATURES,
        *[("src_ip", Cell.FIRST_ADDRESS), ("dst_ip", Cell.SECOND_ADDRESS), ("src_port", None)],
        *[("dst_port", None), ("protocol", None), ("timestamp", Cell.LOCAL_TIME)],
    )
    | {
        name: Cell.WHOLE
        for name in cic.CICFLOWMETER_FEATURES
        if name.endswith(("len_max", "len_min"))
    }
    | dict.fromkeys(cic.CICFLOWMETER_SECONDS, Cell.SECONDS)
)
_GATEWAY = {
    "flow_id": Cell.FLOW_ID,
    "src_addr": Cell.FIRST_ADDRESS,
    "src_port": Cell.FIRST_PORT,
    "dst_addr": Cell.SECOND_ADDRESS,
    "dst_port": Cell.SECOND_PORT,
    "ip_prot": Cell.PROTOCOL,
    "timestamp": Cell.MICROSECONDS,
    "observed_at": Cell.OBSERVED_AT,
    "solicited": Cell.SOLICITED,
} | dict.fromkeys(GATEWAY_FEATURES, Cell.REAL)

LAYOUTS = {
    layout.name: layout
    for layout in (
        Layout(
            "lycos",
            _LYCOS | {"label": Cell.TEXT},
            LYCOS_FEATURES,
            lambda rows, _: lycos_features(rows),
        ),
        Layout(
            "cic",
            _CIC | {"Label": Cell.TEXT},
            tuple(cic.CIC_FEATURES),
            lambda rows, _: cic.cic_features(rows),
            label="Label",
            no_label="NeedManualLabel",
        ),
        Layout(
            "cicflowmeter",
            _CICFLOWMETER,
            tuple(cic.CICFLOWMETER_FEATURES),
            lambda rows, _: cic.cicflowmeter_features(rows),
            Needs.ROWS | Needs.FRAMING,
        ),
        Layout(
            "gateway",
            _GATEWAY | {"label": Cell.TEXT},
            GATEWAY_FEATURES,
            gateway_features,
            Needs.OBSERVATIONS,
        ),
    )
}
