import io
import json

import numpy as np
import pytest
from PIL import Image

from tolka import TolkaError
from tolka.corpus.cleaning import Cleaner
from tolka.corpus.pictures import read_picture
from tolka.corpus.reading import open_corpus
from tolka.corpus.vectors import read_vectors
from tolka.text.vectors import VectorSpace

CAPTIONS = {"a.jpg": "A dog", "two  spaces 2.PNG": "A cat, asleep", "c.webp": "Rain"}


def read(folder, name, content, inner="", *columns):
    (folder / inner).mkdir(parents=True, exist_ok=True)
    (folder / name).parent.mkdir(exist_ok=True)
    for picture in CAPTIONS:
        (folder / inner / picture).touch()
    (folder / name).write_text(content)
    corpus = open_corpus([folder / name], *columns)
    return corpus.medium, [pair[:2] for pair in Cleaner().clean(corpus)]


def rows(layout):
    return "".join(layout.format(n, *pair) + "\n" for n, pair in enumerate(CAPTIONS.items()))


COCO = {
    "info": {},
    "images": [{"id": n, "file_name": name} for n, name in enumerate(CAPTIONS)][::-1],
    "annotations": [{"image_id": n, "caption": f"{text} \n"} for n, text in enumerate(CAPTIONS.values())],
}


@pytest.mark.parametrize(
    ("name", "content", "inner"),
    [
        ("t.tsv", rows("{1}\t{2}"), ""),
        ("t.tsv", "My photos\n\nFoto\tBeschreibung\n" + rows("{1}\t{2}"), ""),
        ("t.tsv", rows("{2}\tpics\\{1}"), "pics"),
        ("captions.txt", "image,caption\n" + rows('{1},"{2}"'), "Images"),
        ("t.csv", "image_name| comment_number| comment\n" + rows("{1}| {0}| {2}"), "images"),
        ("t.csv", "id;Author;Caption;File\n" + rows("{0};Some One;{2};{1}"), ""),
        ("metadata.jsonl", rows('{{"file_name": "{1}", "text": "{2}"}}'), ""),
        ("captions_val2017.json", json.dumps(COCO, indent=2), "val2017"),
        ("annotations/captions_val2017.json", json.dumps(COCO), "val2017"),
    ],
)
def test_tables_of_pictures_as_people_save_them(tmp_path, name, content, inner):
    expected = [(str(tmp_path / inner / picture), text) for picture, text in CAPTIONS.items()]
    assert read(tmp_path, name, content, inner) == ("pictures", expected)


def test_pictures_beside_translations_are_used_only_when_asked_for(tmp_path):
    table = "image\ten\tde\n" + rows("{1}\t{2}\tEtwas {0}")
    assert read(tmp_path, "t.tsv", table)[1][0] == ("A dog", "Etwas 0")
    assert read(tmp_path, "t.tsv", table, "", "image", "de")[1][0] == (str(tmp_path / "a.jpg"), "Etwas 0")


@pytest.mark.parametrize(
    ("name", "content", "inner", "cause"),
    [
        ("t.tsv", rows("{1}\t{2}"), "elsewhere", "a.jpg"),
        ("t.tsv", rows("{1}\t{2}\tAnother {2}"), "", "more than two columns"),
        ("t.json", json.dumps(COCO | {"annotations": [{"image_id": 1, "bbox": []}]}), "", "annotations.0.caption"),
        ("t.json", json.dumps(COCO)[:-9], "", "not a COCO"),
        ("t.jpg", "x", "", "is one source"),
    ],
)
def test_unclear_tables_are_refused(tmp_path, name, content, inner, cause):
    with pytest.raises(TolkaError, match=cause):
        read(tmp_path, name, content, inner)


def test_every_kind_of_picture_is_read_as_it_is_shown(tmp_path):
    grey = np.array([[255, 0, 100], [50, 200, 150]], np.uint8)
    plain, exif = Image.fromarray(grey), Image.Exif()
    exif[0x0112] = 6  # to be turned a quarter clockwise
    hole = Image.merge("LA", [Image.fromarray(grey * (grey < 255)), Image.fromarray((grey < 255) * np.uint8(255))])
    saved = {
        "grey.png": (plain, {}),
        "deep.png": (Image.fromarray(grey.astype(np.uint16) * 257), {}),
        "turned.png": (plain.transpose(Image.Transpose.ROTATE_90), {"exif": exif}),
        "clear.png": (hole, {}),
        "clear.webp": (hole.convert("RGBA"), {"lossless": True}),
        "palette.gif": (Image.fromarray(np.where(grey == 255, 7, grey)).convert("P"), {"transparency": 7}),
        "print.tif": (plain.convert("CMYK"), {}),
    }
    for name, (picture, options) in saved.items():
        picture.save(tmp_path / name, **options)
        np.testing.assert_array_equal(read_picture(tmp_path / name), np.stack([grey] * 3, 2), name)


@pytest.mark.parametrize("content", [b"", b"%!PS-Adobe-3.0 EPSF-3.0", "cut", None])
def test_an_unreadable_picture_is_named(tmp_path, content):
    if content == "cut":
        Image.effect_noise((64, 64), 50).save(whole := io.BytesIO(), "JPEG")
        content = whole.getvalue()[:900]
    if content is not None:
        (tmp_path / "bad.jpg").write_bytes(content)
    with pytest.raises(TolkaError, match=r"bad\.jpg"):
        read_picture(tmp_path / "bad.jpg")


@pytest.mark.parametrize(
    "array", [np.zeros(5), np.zeros((0, 3)), np.full((2, 3), np.nan), np.array([[{}]]), np.array([["a"]]), None]
)
def test_an_unusable_array_is_named(tmp_path, array):
    (tmp_path / "bad.npy").touch() if array is None else np.save(tmp_path / "bad.npy", array)
    with pytest.raises(TolkaError, match=r"bad\.npy"):
        read_vectors(tmp_path / "bad.npy")


def test_vectors_are_standardised_and_joined():
    space = VectorSpace(mean=[1000, 0], deviation=[1, 0.5], joined=2)
    vectors = read_vectors(np.array([[[1001, 1], [999, 0], [1000, -1]]], ">i4"))
    assert space.standardised(vectors, "").tolist() == [[1, 2, -1, 0], [0, -2, 0, 0]]
