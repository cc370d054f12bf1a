import json

import pytest

from harness.errors import InputError
from harness.inputs.cases_file import read_cases

CLEAN = [
    {"sample_id": "0001", "video": "a.mp4", "prompt": "a cat; on a mat, café", "suite": "x"},
    {"sample_id": "0002", "video": "b.mp4", "prompt": "two", "suite": "y"},
]
JSONL = "".join(json.dumps(row) + "\n" for row in CLEAN)


def read(tmp_path, name, text):
    (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_cases(tmp_path / name, tmp_path)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.jsonl", JSONL),
        ("a.jsonl", "\ufeff\r\n" + JSONL.replace("\n", "\r\n\r\n")),
        ("a.json", json.dumps(CLEAN, indent=2)),
        ("a.csv", 'sample_id,video,prompt,suite\n0001,a.mp4,"a cat; on a mat, café",x\n0002,b.mp4,two,y\n'),
        (
            "a.CSV",
            '\ufeffMy cases;;;\r\n;;;\r\nSample ID;VIDEO; Prompt ;Suite;\r\n0001;a.mp4;"a cat; on a mat, café";x;\r\n'
            ";;;;\r\n\r\n0002;b.mp4;two;y;\r\n",
        ),
        (
            "a.tsv",
            "sample_id\tvideo\tprompt\tsuite\n0001\ta.mp4\ta cat; on a mat, café\tx\n0002\tb.mp4\ttwo\ty",
        ),
    ],
)
def test_every_form_gives_the_clean_cases(tmp_path, name, text):
    assert [case.fields for case in read(tmp_path, name, text)] == CLEAN


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.jsonl", JSONL + "{oops}\n", r"a\.jsonl line 3"),
        ("a.jsonl", JSONL + '{"sample_id": "c"}\n', r"line 3.*`video`"),
        ("a.jsonl", JSONL + JSONL, r"'0001' is shared by a\.jsonl line 1 and a\.jsonl line 3"),
        ("a.jsonl", '{"sample_id": "c", "video": "c.mp4", "fps": -1}', r"line 1.*fps"),
        ("a.jsonl", "", "no cases"),
        ("a.csv", "sample_id,video,fps\na,a.mp4,fast\n", r"line 2: field fps"),
        ("a.csv", "sample_id,video\na,a.mp4,extra\n", r"line 2: more cells"),
        ("a.csv", "id,file\na,a.mp4\n", "no header row with the columns sample_id, video"),
        ("a.csv", "sample_id,video\ncafé,a.mp4\n".encode("cp1252"), "line 2: not UTF-8"),
    ],
)
def test_errors_give_the_line_and_the_field(tmp_path, name, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, name, text)


def test_every_faulty_row_is_reported_at_once(tmp_path):
    with pytest.raises(InputError, match=r"(?s)line 1.*line 2"):
        read(tmp_path, "a.jsonl", '{"sample_id": "a"}\n{"video": "b.mp4"}\n')
