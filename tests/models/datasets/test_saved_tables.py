"""Tables and lists of captures as spreadsheets and labelling tools save them."""

import re

import openpyxl
import pytest

from nidsd.models.model_file import load_model
from tests.models.samples import as_csv, blobs
from tests.paths import DEMO

CLEAN = as_csv(blobs(90, features=3))
HEADER, *ROWS = CLEAN.splitlines()
SEMICOLONS = CLEAN.replace(",", ";")
COMMAS = SEMICOLONS.replace(".", ",")
LIST = f"file,label,proto\n{DEMO},portscan,tcp\n"
DDOS_2019 = (
    "Unnamed: 0,Flow ID, Source IP, Source Port, Destination Port, Flow Duration,"
    " Total Fwd Packets, Fwd Header Length, Fwd Header Length.1"
)


def table(header, rows):
    return "\n".join([header, *rows])


def with_column(name, cell_of):
    return table(f"{name},{HEADER}", (f"{cell_of(at)},{row}" for at, row in enumerate(ROWS)))


@pytest.fixture
def train(nidsd, save, tmp_path):
    """k-NN keeps its rows, so two of its models are equal only if their tables were read alike."""

    def run(content, *options, name="flows.csv"):
        path = save(content, name) if content else tmp_path / name
        result = nidsd("train", path, "--arch", "knn", "--out", tmp_path / "model", *options)
        assert result.status == 0, result.stderr
        model = load_model(tmp_path / "model")
        tensors = {name: tensor.tolist() for name, tensor in model.tensors.items()}
        return model.info.features, model.info.classes, tensors

    return run


SAVED = {
    "sep": "sep=,\r\n" + CLEAN,
    "sep and semicolons": "\ufeffsep=;\n" + SEMICOLONS,
    "title": "Flows of Monday, 3 July\n\n" + CLEAN,
    "padded title": "Flows;;;\n;;;\nExported by;me;;\n" + SEMICOLONS,
    "blank line first": "\n" + CLEAN,
    "carriage returns": CLEAN.replace("\n", "\r"),
    "decimal commas": COMMAS,
    "decimal commas and tabs": COMMAS.replace(";", "\t"),
    "decimal commas in quotes": re.sub(r"(\d+)\.(\d+)", r'"\1,\2"', CLEAN),
    "label named twice": table(f"{HEADER},Label", ROWS),
    "label twice": table(f"{HEADER},Label", (f"{row},{row.split(',')[-1]}" for row in ROWS)),
    "label after a placeholder": table(
        f"{HEADER},Label", (",NeedManualLabel,".join(row.rsplit(",", 1)) for row in ROWS)
    ),
    "source_file": with_column("source_file", lambda at: f"{at}.pcap"),
    "file": with_column("File", lambda at: f"{at}.pcap"),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_saved_table_trains_the_clean_ones_model(train, name):
    assert train(SAVED[name]) == train(CLEAN)


def test_a_table_may_name_captures_that_lie_beside_it(train):
    assert train(with_column("file", lambda at: DEMO), "--drop", "file") == train(CLEAN)


def test_a_workbook_with_a_title_and_several_sheets(train, tmp_path):
    book = openpyxl.Workbook()
    for line in ["Flows of Monday", "", HEADER, *ROWS[:50]]:
        book.active.append(line.split(","))
    for title, lines in {"Notes": ["by,me"], "More": [HEADER, *ROWS[50:]], "Spare": []}.items():
        sheet = book.create_sheet(title)
        for line in lines:
            sheet.append(line.split(","))
    book.save(tmp_path / "flows.xlsx")
    assert train(None, name="flows.xlsx") == train(CLEAN)


def test_a_folders_list_of_captures_is_not_one_of_its_tables(train, save):
    save(LIST, "export/labels.csv")
    save(CLEAN, "export/flows.csv")
    assert train(None, name="export") == train(CLEAN)


def test_predict_finds_a_header_that_has_no_label(nidsd, train, save, tmp_path):
    train(CLEAN)
    clean, saved = (
        nidsd("predict", save(text, "new.csv"), "--model", tmp_path / "model").stdout
        for text in ("x0,x1,x2\n0.5,2,3\n", "Monday\nx0;x1;x2\n0,5;2;3\n")
    )
    assert saved == clean != ""


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("size;rate;Label\n1.200;0,5;dos\n", "rate has '0,5', and the column size has '1.200'"),
        ("size;Label\n1,200;dos\n45,000;benign\n", "size has '1,200', which may mean thousands"),
        ("size;Label\n1.200,5;dos\n", "size has '1.200,5'; save plain numbers"),
        ("size,Label,Label\n1,dos,benign\n", "twice, and a row has both 'dos' and 'benign'"),
        ("size,rate,Label\nB,B/s,\n1,2,dos\n", "no label; the first begins 'B,B/s,'"),
        (table(ROWS[0], [HEADER, *ROWS[1:]]), "line 1 looks like a row, but is above the header"),
    ],
    ids=[
        "both marks",
        "thousands",
        "thousands and decimals",
        "two labels",
        "units",
        "sorted header",
    ],
)
def test_an_ambiguous_table_names_the_cause(nidsd, save, tmp_path, content, cause):
    result = nidsd("train", save(content, "flows.csv"), "--out", tmp_path / "model")
    assert cause in result.complaint()


def test_a_users_own_label_is_an_attack_however_it_is_worded_or_typed(train):
    content = CLEAN.replace("attack1", "Login Attempted").replace("attack2", "d\u00e9ni", 9)
    classes = train(content.replace("attack2", "de\u0301ni"))[1]
    assert classes == ["benign", "d\u00e9ni", "login_attempted"]


@pytest.mark.parametrize("own", ["SimillarHTTP, Inbound", "Inbound", "SimillarHTTP"])
def test_cic_ddos2019_is_recognised_and_loses_its_own_columns(train, tmp_path, own):
    header = f"{DDOS_2019},{own}, Label"
    rows = [f"{at}," * header.count(",") + ("BENIGN", "DrDoS_DNS")[at % 2] for at in range(40)]
    features = train(table(header, rows))[0]
    assert features == ["Dst Port", "Flow Duration", "Total Fwd Packet", "Fwd Header Length"]
    assert load_model(tmp_path / "model").info.training.dataset == "CIC-DDoS2019"


@pytest.mark.parametrize(
    "saved",
    [
        "sep=,\n" + LIST,
        "Monday's captures\n\n" + LIST,
        "Captures;;\n;;\n" + LIST.replace(",", ";"),
        LIST.replace("proto\n", "proto,packets\n").replace("tcp\n", "tcp,4096\n"),
    ],
    ids=["sep", "title", "padded title", "a note that is a number"],
)
def test_a_saved_list_of_captures_evaluates_as_the_clean_one(nidsd, save, saved):
    clean, other = (nidsd("evaluate", save(text, "labels.csv")) for text in (LIST, saved))
    assert other == clean
    assert "1 rightly named" in clean.stdout
