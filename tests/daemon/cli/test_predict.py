"""What `nidsd predict` writes."""

import csv
from datetime import datetime

import pyarrow as pa
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nidsd.daemon.escaping import csv_cell
from nidsd.models.datasets import files
from nidsd.models.datasets.columns import Passthrough
from nidsd.models.datasets.predictions import PredictionWriter
from nidsd.models.model_file import save_model
from nidsd.models.training.fit import fit
from nidsd.models.training.recipe import Recipe
from tests.models.samples import as_csv, blobs

PROBABILITIES = ["p_benign", "p_attack1", "p_attack2"]


@pytest.fixture(scope="module")
def model():
    return fit("one", blobs(features=1), blobs(features=1), Recipe(architecture="lvq1")).model


@pytest.fixture
def predict(nidsd, model, tmp_path):
    def run(*arguments):
        save_model(model, tmp_path / "model")
        result = nidsd("predict", *arguments, "--model", tmp_path / "model")
        assert result.status == 0, result.stderr
        return list(csv.reader(result.stdout.splitlines()))

    return run


def copied(lines):
    return [line[3 : -len(PROBABILITIES)] for line in lines]


def test_each_row_has_its_label_and_every_probability(predict, model, save, monkeypatch):
    monkeypatch.setattr(files, "BLOCK_BYTES", 500)
    dataset = blobs(features=1, seed=1)
    header, *lines = predict(save(as_csv(dataset), "table.csv"))
    assert header == ["row", "class", "score", "Label", *PROBABILITIES]
    assert lines == [
        [
            *(str(at + 1), dataset.classes[row.argmax()], f"{row.max():.4f}"),
            dataset.classes[dataset.labels[at]],
            *(f"{one:.4f}" for one in row),
        ]
        for at, row in enumerate(model.table_probabilities(dataset.rows))
    ]


def test_identifiers_stay_with_their_rows_across_files_gaps_and_headers(predict, save):
    header = "Src IP, Dst Port,x0,note,Label\n"
    first = save(f"{header}::1, 80,1,a,DoS\n,,,,\n\n{header}10.0.0.2,0x16,2,b,\n", "a.csv")
    second = save("timestamp,x0,src_ip\n1529283982483604123,3,10.0.0.3\n", "b.csv")
    lines = predict(first, second)
    assert [line[0] for line in lines] == ["row", "1", "2", "3"]
    assert copied(lines) == [
        ["Src IP", "Dst Port", "Label", "timestamp"],
        ["::1", "80", "DoS", ""],
        ["10.0.0.2", "0x16", "", ""],
        ["10.0.0.3", "", "", "1529283982483604123"],
    ]


def test_a_table_of_features_alone_gets_the_probabilities_alone(predict, save):
    assert predict(save("x0\n1\n", "a.csv"))[0] == ["row", "class", "score", *PROBABILITIES]


def test_no_two_columns_share_a_name(predict, save):
    table = save(",row,Class,score,id,id,p_benign,x0\n0,1,2,3,4,5,6,7\n", "a.csv")
    assert copied(predict(table, "--label", "p_benign")) == [
        ["index", "input_row", "input_Class", "input_score", "id", "input_id", "input_p_benign"],
        list("0123456"),
    ]


def test_copied_text_is_never_a_formula(predict, save):
    table = save(b'id,x0,label\n=1+1,1,"a,""b"\n7,2,Web \x96 XSS\n @x,3,\x1b[2J\n', "a.csv")
    assert copied(predict(table))[1:] == [
        ["'=1+1", 'a,"b'],
        ["7", "Web \ufffd XSS"],
        ["'@x", "\\x1b[2J"],
    ]


@given(st.lists(st.text('a1 :.=+-@,;"\n\t\x00é'), min_size=1))
def test_the_fast_path_escapes_as_the_slow_one_would(model, texts):
    writer = PredictionWriter(model.info.classes, csv_cell)
    writer.add(len(texts), [(Passthrough("id", "id", 0), pa.array(texts))])
    _, lines = writer.text(model.table_probabilities(blobs(len(texts), 1).rows))
    cells = [line.split(",", 3)[3].rsplit(",", 3)[0] for line in lines.splitlines()]
    assert cells == [csv_cell(text.strip()) for text in texts]


def test_typed_columns_are_copied_as_text(predict, tmp_path):
    columns = {
        "id": [[1], [2]],
        "timestamp": pa.array([datetime(2017, 7, 6, 10, 15), None], pa.timestamp("ms")),
        "dport": [443, None],
        "label": pa.array(["-x", None]).dictionary_encode(),
        "x0": [1.0, 2.0],
    }
    pyarrow.parquet.write_table(pa.table(columns), tmp_path / "a.parquet")
    assert copied(predict(tmp_path / "a.parquet")) == [
        ["timestamp", "dport", "label"],
        ["2017-07-06 10:15:00.000", "443", "'-x"],
        ["", "", ""],
    ]


@pytest.mark.parametrize("title", ["Total", "Grand total", " SUM: ", "Average", "合計"])
def test_a_row_of_totals_is_no_flow(predict, save, title):
    tables = f"id,x0\n1,1\n2,2\n{title},3\n", f"x0,label\n1,a\n2,b\n{title},2\n"
    for table in tables:
        assert [line[0] for line in predict(save(table, "a.csv"))] == ["row", "1", "2"]


def test_a_label_that_reads_like_a_total_is_a_flow(predict, save):
    assert copied(predict(save("label,x0\nmean,1\n", "a.csv"))) == [["label"], ["mean"]]
