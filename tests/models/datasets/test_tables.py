"""Tables as they are published, and as people save them."""

import gzip
import io
import zipfile

import numpy as np
import openpyxl
import pyarrow.csv
import pyarrow.parquet
import pytest

from nidsd.features.errors import NidsdError
from nidsd.features.rows.layouts import LAYOUTS
from nidsd.features.rows.lycos_names import LYCOS_FEATURES
from nidsd.models.datasets import files
from nidsd.models.datasets.columns import ReadOptions
from nidsd.models.datasets.tables import read_tables
from tests.paths import DEMO, SHARED

CLEAN = "size,rate,proto,Label\n1,0.5,tcp,BENIGN\n2,Infinity,udp,Web Attack - XSS\n3,,udp,BENIGN\n"
LINES = CLEAN.splitlines()
BOT_IOT = (
    "pkSeqID,stime,flgs,flgs_number,proto,proto_number,saddr,sport,daddr,dport,pkts,bytes,state,"
    "state_number,ltime,seq,dur,mean,stddev,sum,min,max,spkts,dpkts,sbytes,dbytes,rate,srate,drate,"
    "TnBPSrcIP,TnBPDstIP,attack,category,subcategory"
)
CSE_2018 = (
    "Dst Port,Protocol,Timestamp,Flow Duration,Tot Fwd Pkts,TotLen Bwd Pkts,Fwd Pkt Len Max,"
    "Flow Byts/s,Fwd IAT Tot,Fwd Header Len,Pkt Len Var,FIN Flag Cnt,CWE Flag Count,Pkt Size Avg,"
    "Fwd Seg Size Avg,Fwd Byts/b Avg,Bwd Pkts/b Avg,Bwd Blk Rate Avg,Init Fwd Win Byts,Label"
)


def read(*paths, **options):
    return read_tables(paths, ReadOptions(**options))


def assert_clean(path):
    dataset = read(path).for_task("all")
    assert dataset.features == ["size", "rate", "proto=tcp", "proto=udp"]
    np.testing.assert_array_equal(
        dataset.rows, [[1, 0.5, 1, 0], [2, np.inf, 0, 1], [3, np.nan, 0, 1]]
    )
    assert [dataset.classes[at] for at in dataset.labels] == ["benign", "web_attack_xss", "benign"]


def zipped(**members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, text in {**members, "__MACOSX/._a": "litter"}.items():
            archive.writestr(f"{name}.csv", text)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("clean.csv", CLEAN),
        ("windows.csv", "\ufeff" + CLEAN.replace("\n", "\r\n")),
        ("semicolons.csv", CLEAN.replace(",", ";")),
        ("tabs.tsv", CLEAN.replace(",", "\t")),
        ("padded.csv", CLEAN.replace(",", " , ")),
        ("quoted.csv", "".join('"' + line.replace(",", '","') + '"\n' for line in LINES)),
        ("gaps.csv", "\n".join([*LINES[:2], ",,,", "", LINES[0], *LINES[2:], " ", ",,"])),
        ("spare-column.csv", CLEAN.replace("\n", ",\n")),
        ("stray-byte.csv", CLEAN.encode().replace(b" - ", b" \x96 ")),
        ("packed.csv.gz", gzip.compress(CLEAN.encode())),
        ("two.zip", zipped(a="\n".join(LINES[:2]), b="\n".join([LINES[0], *LINES[2:]]))),
    ],
    ids=lambda value: value if "." in str(value)[-8:] and len(value) < 20 else "",
)
def test_a_saved_file_reads_as_the_clean_one(save, name, content):
    assert_clean(save(content, name))


def test_blocks_folders_parquet_and_xlsx(save, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "BLOCK_BYTES", 1)
    monkeypatch.setattr(files, "HEAD_LINES", 1)
    assert_clean(save(CLEAN, "folder/deep/a.csv").parents[1])
    pyarrow.parquet.write_table(
        pyarrow.csv.read_csv(io.BytesIO(CLEAN.encode())), tmp_path / "a.parquet"
    )
    assert_clean(tmp_path / "a.parquet")
    book = openpyxl.Workbook()
    for line in LINES:
        book.active.append(
            [int(cell) if cell.isdigit() else cell or None for cell in line.split(",")]
        )
    book.save(tmp_path / "a.xlsx")
    assert_clean(tmp_path / "a.xlsx")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "it is empty"),
        (LINES[0], "no rows"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN.replace("Label", "kind"), "no column 'label'.*--label"),
        (CLEAN.replace("\n2,", "\ntwo,"), "size has 'two'"),
        (CLEAN.replace("udp,BENIGN", "udp,"), "no label.*--drop-unlabelled"),
        (CLEAN.replace("Web Attack - XSS", "normal"), "the classes are: benign$"),
        (CLEAN.replace("BENIGN", "good"), "--benign"),
        (CLEAN + "4,5\n", "a row has 2 cells: '4,5'"),
    ],
)
def test_an_unusable_file_names_the_cause(save, content, cause):
    with pytest.raises(NidsdError, match=f"bad.csv.*{cause}"):
        read(save(content, "bad.csv")).for_task("all")


def test_any_table_needs_only_its_label_and_loses_what_gives_that_away(save):
    lines = [
        f"{n},10.0.0.{n},user{n},{n % 2},{n % 7},{['good', 'bad'][n % 2]}\n" for n in range(99)
    ]
    path = save("id,Src IP,who,is_attack,size,kind\n" + "".join(lines), "own.csv")
    dataset = read(path, label="kind", benign="good").for_task("all")
    assert (dataset.features, dataset.classes) == (["size"], ["benign", "bad"])


def table_of(header, *labels):
    width = header.count(",") + 1 - labels[0].count(",") - 1
    return "\n".join([header, *(",".join([*["0x0303"] * width, label]) for label in labels)])


def test_bot_iot_has_a_label_of_two_columns_and_hexadecimal_ports(save):
    dataset = read(
        save(
            table_of(BOT_IOT, "0,Normal,Normal", "1,DDoS,TCP", "1,Reconnaissance,Service_Scan"),
            "b.csv",
        )
    )
    assert dataset.for_task("all").classes == ["benign", "ddos_tcp", "reconnaissance_service_scan"]
    assert dataset.for_task("simplified").classes == ["benign", "ddos", "portscan"]
    assert dataset.rows[0, dataset.features.index("sport")] == 771
    assert not {"pkSeqID", "seq", "stime", "saddr", "attack"} & set(dataset.features)


def test_the_2018_spelling_gets_the_java_names(save):
    dataset = read(
        save(table_of(CSE_2018, "Benign", "DoS attacks-Hulk", "SSH-Bruteforce"), "c.csv")
    )
    assert dataset.kind == "CSE-CIC-IDS2018"
    assert len(dataset.features) == 18
    assert set(dataset.features) < set(LAYOUTS["cic"].features)
    assert dataset.for_task("simplified").classes == ["benign", "bruteforce", "dos"]


def test_the_2018_lycos_layout(save):
    dataset = read(
        save(table_of(",".join([*LYCOS_FEATURES[1:], "label"]), "Benign", "DoS Hulk"), "l.csv")
    )
    assert (dataset.kind, dataset.features) == ("LycoS-Unicas-IDS2018", list(LYCOS_FEATURES[1:]))


def test_different_datasets_are_not_pooled(save):
    with pytest.raises(NidsdError, match="do not mean the same"):
        read(save(CLEAN, "a.csv"), save(table_of(CSE_2018, "Benign"), "b.csv"))


@pytest.mark.parametrize("ending", ["csv", "jsonl.zst", "parquet"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_nidsds_own_exports(nidsd, save, tmp_path, layout, ending):
    labels = save(
        f"file,label,attacker\n{DEMO},portscan,192.168.1.66\n{DEMO},benign,*\n", "labels.csv"
    )
    path = tmp_path / f"flows.{ending}"
    nidsd("--flow-labels", labels, "--flows", path, "--flow-format", layout, "--flow-verdicts")
    dataset = read(path).for_task("all")
    assert dataset.features == list(LAYOUTS[layout].features[layout.startswith("cic") :])
    assert (dataset.labels == 1).sum() == 1003  # the scan, and how nmap found the host


@pytest.mark.needs("shared")
@pytest.mark.parametrize(
    ("name", "kind", "shape", "a_class"),
    [
        ("as-published/bot-iot-raw.csv", "Bot-IoT", (142, 34), "Theft Data_Exfiltration"),
        ("as-published/wustl-iiot-2021.xlsx", "WUSTL-IIOT-2021", (999, 41), "Reconn"),
        ("as-published/cicandmal2017-adware.csv", "CICAndMal2017", (601, 78), "Android_Adware"),
        ("as-published/cicids2017-friday.csv", "CIC-IDS2017", (399, 77), "benign"),
        ("as-published/cicids2017-xss.csv", "CIC-IDS2017", (199, 78), "Web Attack \x96 XSS"),
        ("cicids2017-corrected-sample.csv.gz", "corrected", (56_277, 74), "DoS Hulk"),
        ("iscxtor2016-sample.csv.gz", "ISCXTor2016", (11_021, 24), "TOR"),
    ],
)
def test_published_files(name, kind, shape, a_class):
    dataset = read(SHARED / "datasets" / name)
    assert kind in dataset.kind
    assert (dataset.rows.shape, a_class in dataset.classes) == (shape, True)
    assert kind in ("Bot-IoT", "WUSTL-IIOT-2021") or set(dataset.features) <= set(
        LAYOUTS["cic"].features
    )
