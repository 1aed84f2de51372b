"""The layouts of flow files: each column's name and what goes in it."""

from collections.abc import Callable, Mapping
from enum import IntEnum
from typing import NamedTuple

from nidsd.features.flows.snapshots import Snapshots
from nidsd.features.rows import cic
from nidsd.features.rows.lycos import lycos_features
from nidsd.features.rows.lycos_names import LYCOS_FEATURES, LYCOS_WHOLE_NUMBERS


class Cell(IntEnum):
    """As in lines.pxd."""

    WHOLE = 0
    REAL = 1  # with 6 decimals
    SECONDS = 2  # with 12
    MICROSECONDS = 3  # the flow's start, as are the next two
    JAVA_TIME = 4
    LOCAL_TIME = 5
    FLOW_ID = 6
    SOURCE = 7
    TARGET = 8
    TEXT = 9  # from the caller


class Layout(NamedTuple):
    columns: Mapping[str, Cell]
    features: tuple[str, ...]  # the columns that `compute` gives, in their order
    compute: Callable[[Snapshots], cic.Values]
    label: str  # its column, which the layout may lack
    no_label: str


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
    *[("flow_id", Cell.FLOW_ID), ("src_addr", Cell.SOURCE), ("src_port", None)],
    *[("dst_addr", Cell.TARGET), ("dst_port", None), ("ip_prot", None)],
    ("timestamp", Cell.MICROSECONDS),
)
_CIC = _cells(
    cic.CIC_FEATURES,
    *[("Flow ID", Cell.FLOW_ID), ("Src IP", Cell.SOURCE), ("Src Port", None)],
    *[("Dst IP", Cell.TARGET), ("Dst Port", None), ("Protocol", None)],
    ("Timestamp", Cell.JAVA_TIME),
) | dict.fromkeys(cic.CIC_ROUNDED_DOWN, Cell.WHOLE)
_CICFLOWMETER = (
    _cells(
        cic.CICFLOWMETER_FEATURES,
        *[("src_ip", Cell.SOURCE), ("dst_ip", Cell.TARGET), ("src_port", None)],
        *[("dst_port", None), ("protocol", None), ("timestamp", Cell.LOCAL_TIME)],
    )
    | {
        name: Cell.WHOLE
        for name in cic.CICFLOWMETER_FEATURES
        if name.endswith(("len_max", "len_min"))
    }
    | dict.fromkeys(cic.CICFLOWMETER_SECONDS, Cell.SECONDS)
)

LAYOUTS = {
    "lycos": Layout(
        _LYCOS | {"label": Cell.TEXT}, LYCOS_FEATURES, lycos_features, "label", "NeedLabel"
    ),
    "cic": Layout(
        _CIC | {"Label": Cell.TEXT},
        tuple(cic.CIC_FEATURES),
        cic.cic_features,
        "Label",
        "NeedManualLabel",
    ),
    "cicflowmeter": Layout(
        _CICFLOWMETER,
        tuple(cic.CICFLOWMETER_FEATURES),
        cic.cicflowmeter_features,
        "label",
        "NeedLabel",
    ),
}
