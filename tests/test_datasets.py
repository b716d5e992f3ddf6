"""Every layout of labelled data, as people really save it."""

import itertools
import random

import pytest

from mien.commands.train.datasets.dataset import DataError
from mien.commands.train.datasets.layouts import Naming, read_dataset
from mien.errors import MienError
from tests.faces import CALM, jpeg, story, write_video

TABLE = "path,label,subject,sequence,frame\na/2.png,Happy,Ann,s,10\na/1.png,,Ann,s,9\nb.png,angry,Bob,,\n"
VOTES = "Usage,Image name,neutral,happiness,surprise,sadness,anger,disgust,fear,contempt,unknown,NF\n"


def tree(root, *names, **texts):
    for name, text in (dict.fromkeys(names, "") | texts).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return root


def outline(data):
    return [
        (clip.label, clip.subject, [frame.path.name for frame in clip.source])
        if isinstance(clip.source, tuple)
        else (clip.label, clip.subject, clip.name)
        for clip in data.clips
    ]


def read(path, **naming):
    return read_dataset(path, Naming(**naming))


def read_table(root, text, **naming):
    return read(tree(root, **{"data.csv": text}) / "data.csv", **naming)


def grid(root, template, **names):
    """A file for each combination of the names: `grid(root, "{a}/{b}.png", a="x y", b="1 2")`."""
    combinations = itertools.product(*map(str.split, names.values()))
    return tree(root, *(template.format(**dict(zip(names, each, strict=True))) for each in combinations))


def test_class_folders_hold_stills_videos_and_frame_folders(tmp_path):
    names = "Happy/a.JPG", "Happy/take/f10.png", "Happy/take/f2.png", "angry/b.mp4", "Bored/c.png"
    data = read_dataset(tree(tmp_path, *names, "Happy/.DS_Store", "Happy/notes.txt", "loose.png"))
    assert outline(data) == [
        ("anger", None, "angry/b.mp4"),
        ("Bored", None, "Bored/c.png"),
        ("joy", None, "Happy/a.JPG"),
        ("joy", None, ["f2.png", "f10.png"]),
    ]
    assert data.labels == ("anger", "joy", "Bored")
    assert [name for name, _ in data.left_out] == ["Happy/notes.txt", "loose.png"]


def test_a_files_kind_is_read_from_its_content(tmp_path):
    video = write_video(tmp_path / ".clip.mp4", story((CALM, 2))).read_bytes()
    tree(tmp_path, **{"joy/ann/clip.jpg": video, "sad/photo.mp4": jpeg(CALM), "sad/no_suffix": jpeg(CALM)})
    assert [(clip.name, clip.is_video) for clip in read(tmp_path).clips] == [
        ("joy/ann/clip.jpg", True),
        ("sad/no_suffix", False),
        ("sad/photo.mp4", False),
    ]


def test_train_and_test_folders_are_parts_and_not_labels(tmp_path):
    data = read_dataset(tree(tmp_path, "train/sad/a.png", "train/happy/b.png", "test/Sad/c.png"))
    assert data.labels == ("joy", "sadness")
    assert [clip.name for clip in data.part("test").clips] == ["test/Sad/c.png"]


@pytest.mark.parametrize(
    ("train", "test"),
    [("Training", "PublicTest"), ("train_set", "Private Test"), ("TRAIN2017", "dev"), ("train", "val")],
)
@pytest.mark.parametrize(
    "layout", ["{part}/{label}/1.png", "{label}/{part}/1.png", "data/{part}/{label}/1.png"]
)
@pytest.mark.parametrize("labels", [("joy", "sadness"), ("0", "1")])
def test_parts_are_known_by_their_usual_names_at_any_level(tmp_path, train, test, layout, labels):
    names = {part: [layout.format(part=part, label=label) for label in labels] for part in (train, test)}
    data = read(tree(tmp_path, *names[train], *names[test]))
    assert outline(data.part("test")) == [
        (label, None, name) for label, name in zip(labels, names[test], strict=True)
    ]


def test_a_folder_beside_the_parts_is_no_label(tmp_path):
    data = read(tree(tmp_path, "train/kiss/1.png", "test/wink/1.png", "plots/loss.png"))
    assert (data.labels, [name for name, _ in data.left_out]) == (("kiss", "wink"), ["plots/loss.png"])


@pytest.mark.parametrize(
    ("template", "people", "labels"),
    [
        ("{person}/{label}/1.png", "ann bob", "joy sadness"),
        ("{person}/{label}/1.png", "Joy Val NA", "neutral kiss"),
        ("{person}/{label}/1.mp4", "P01 P02", "kiss wink"),
        ("{person}/{label}/1.png", "01 02", "AN HA"),
        ("{person}/day1/{label}/take/1.png", "ann bob", "joy sadness"),
        ("faces/train/{person}/{label}/1.png", "ann bob", "joy sadness"),
    ],
)
def test_folders_above_the_labels_are_people(tmp_path, template, people, labels):
    data = read(grid(tmp_path, template, person=people, label=labels))
    found = {(clip.subject, clip.label) for clip in data.clips}
    assert found == set(itertools.product(people.split(), labels.split()))
    assert "person/" in data.notes[0]


def test_takes_may_be_named_for_expressions(tmp_path):
    assert read(tree(tmp_path, "neutral/1.png", "good/smile/1.png", "good/happy/1.png")).labels == (
        "neutral",
        "good",
    )


def test_days_above_the_labels_are_not_people(tmp_path):
    data = read(grid(tmp_path, "{day}/{label}/1.png", day="session1 session2", label="happy sad"))
    assert {(clip.subject, clip.label) for clip in data.clips} == {(None, "joy"), (None, "sadness")}


@pytest.mark.parametrize("takes", ["take1 take2", "P01 P02", "001 002"])
def test_ones_own_labels_may_hold_numbered_sequences(tmp_path, takes):
    data = read(grid(tmp_path, "{label}/{take}/1.png", label="kiss wink", take=takes))
    assert outline(data) == [(label, None, ["1.png"]) for label in ("kiss", "kiss", "wink", "wink")]


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ("ann/kiss/1.png ann/wink/1.png bob/kiss/1.png bob/wink/1.png", "label/person/ or person/label/"),
        ("Joy/kiss/1.png Joy/wink/1.png Ann/kiss/1.png Ann/wink/1.png", "label/person/ or person/label/"),
        ("ann/happy_1.png ann/sad.mp4 bob/sad_1.png", "--label-pattern"),
        ("KA/KA.AN1.39.png KL/KL.HA1.1.png", "--label-pattern"),
        ("positive/happy/1.png negative/sad/1.png negative/angry/1.png", "Say which folder"),
        ("P01/1.png P02/1.png", "--label-pattern"),
        ("KA.AN1.png KA.HA1.png", "--label-pattern"),
        ("joy/1.png sad/1.png test/joy/1.png", "train/"),
        ("train/kiss/1.png train/wink/1.png plots/loss.png", "give that one folder"),
        ("001/1.png 002/1.png", "--label-pattern"),
    ],
)
def test_people_and_parts_never_become_labels(tmp_path, names, cause):
    with pytest.raises(DataError, match=cause):
        read(tree(tmp_path, *names.split()))


@pytest.mark.parametrize("template", ["{person}/{label}/1.png", "{label}/{person}/1.png"])
def test_either_pattern_or_a_models_labels_settle_an_unclear_layout(tmp_path, template):
    grid(tmp_path, template, person="ann bob", label="kiss wink")
    by_level = "^([^/]+)" if template.startswith("{label}") else "^[^/]+/([^/]+)"
    assert read(tmp_path, label_pattern=by_level).labels == ("kiss", "wink")
    assert read(tmp_path, subject_pattern="ann|bob").labels == ("kiss", "wink")
    assert read_dataset(tmp_path, known_labels=["Kiss", "Wink"]).labels == ("Kiss", "Wink")


@pytest.mark.parametrize("seed", range(10))
def test_the_order_of_the_levels_changes_no_label_or_part(tmp_path, seed):
    levels = ["{part}", "{person}", "{label}", "all"]
    random.Random(seed).shuffle(levels)
    grid(tmp_path, "/".join([*levels, "1.mp4"]), part="train test", person="ann bob", label="Sad wink")
    clips = read(tmp_path).clips
    assert len(clips) == 8
    for clip in clips:
        assert (clip.label == "sadness", clip.split == "test") == ("Sad/" in clip.name, "test/" in clip.name)


@pytest.mark.parametrize(
    ("names", "pattern"),
    [
        ("KA.AN1.39.tiff KA.HA2.30.tiff KA.NE1.26.tiff", r"\.([A-Z]{2})\d"),
        ("ANNA/1ANS.JPG ANNA/2HAS.JPG ANNA/3NES.JPG", "AN|HA|NE"),
        ("1_ANG_XX.mp4 2_HAP_XX.mp4 3_NEU_XX.mp4", "_(...)_"),
        ("x/Angry-1.png x/happy-2.png x/NEUTRAL-3.png", "^[A-Za-z]+"),
        ("1_angry/a.png 2_happy/a.png 3_neutral/a.png", r"\d_(\w+)"),
        ("1_an.png 2-ha.png 3_ne.png", "_(..)|-(..)"),
    ],
)
def test_labels_are_read_from_names(tmp_path, names, pattern):
    data = read(tree(tmp_path, *names.split(), "z.png"), label_pattern=pattern.replace("+", "{2,}"))
    assert outline(data) == [
        (label, None, name) for label, name in zip(("anger", "joy", "neutral"), names.split(), strict=True)
    ]
    assert data.left_out == [("z.png", "--label-pattern finds no label in it")]


def test_other_codes_are_kept_or_renamed(tmp_path):
    tree(tmp_path, "p1_AN.png", "p1_BX.png", "p2_CY.png")
    assert read(tmp_path, label_pattern="_(..)").labels == ("AN", "BX", "CY")
    renamed = read(tmp_path, label_pattern="_(..)", renamed_labels={"bx": "Happy", "CY": "joy"})
    assert [clip.label for clip in renamed.clips] == ["anger", "joy", "joy"]
    assert renamed.notes == ["Labels are read so: AN as anger, BX as joy, CY as joy."]
    with pytest.raises(DataError, match="names zz, and the data's labels are: AN, BX, CY"):
        read(tmp_path, label_pattern="_(..)", renamed_labels={"zz": "joy"})
    with pytest.raises(DataError, match=r"no label in any path, such as p1_AN\.png"):
        read(tmp_path, label_pattern="smile")


def test_a_table_needs_no_label_column_beside_a_pattern(tmp_path):
    data = read_table(tmp_path, "path,subject\na_HA.png,Ann\nb_SA.png,Bob\n", label_pattern="_(..)")
    assert outline(data) == [("joy", "Ann", "a_HA.png"), ("sadness", "Bob", "b_SA.png")]


@pytest.mark.parametrize("name", ["NA", "Nan", "Null", "Na"])
def test_a_person_may_be_called_na(tmp_path, name):
    data = read_table(tmp_path, f"path,label,subject\na.png,joy,{name}\nb.png,sad,Bob\nc.png,sad,n/a\n")
    assert [clip.subject for clip in data.clips] == [name, "Bob", None]
    assert f"The subject {name} is taken for one person" in data.notes[0]


def test_a_row_that_slipped_out_of_its_sequence_is_mentioned(tmp_path):
    (note,) = read_table(tmp_path, TABLE + "a/3.png,joy,Anne,s,11\n").notes
    assert "counts as a still" in note
    assert "line 5" in note


def test_a_column_of_na_names_nobody_and_an_unknown_column_is_mentioned(tmp_path):
    data = read_table(tmp_path, "path,label,subject,Participant\na.png,joy,NA,1\nb.png,sad,NA,2\n")
    assert [clip.subject for clip in data.clips] == [None, None]
    assert data.notes == ["These columns are not read: Participant."]


def test_people_are_read_from_paths(tmp_path):
    tree(tmp_path, "joy/P1_a.png", "sad/p1_b.png", "sad/P22_a.png")
    assert [clip.subject for clip in read(tmp_path, subject_pattern=r"/(\w\d+)_").clips] == [
        "P1",
        "P1",
        "P22",
    ]
    with pytest.raises(DataError, match=r"no person in sad/p1_b\.png"):
        read(tmp_path, subject_pattern=r"P\d+")
    with pytest.raises(DataError, match="not a regular expression"):
        read(tmp_path, subject_pattern="(")


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        "\ufeff" + TABLE.replace("\n", "\r\n"),
        "sep=;\n" + TABLE.replace(",", ";") + ";;;;\n",
        TABLE.replace(",", "\t"),
        "My faces, 2026\n\n" + TABLE.replace("path,label", '" Path", LABEL '),
        TABLE.replace("/", "\\").replace(",10", ",10.0").replace("Ann,s,9", "ann ,s,9"),
        TABLE.replace(",,", ",NA,").replace("NA,\n", "NA,NA\n"),
        TABLE.replace("s,10", "Smile,10").replace(",,Ann,s,9", ",JOY.,ANN,smile ,9"),
    ],
    ids=["clean", "excel", "semicolons", "tabs", "title", "typed", "from R", "mixed case"],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, text):
    assert outline(read_table(tmp_path, text)) == [
        ("anger", "Bob", "b.png"),
        ("joy", "Ann", ["1.png", "2.png"]),
    ]


def test_frames_may_be_labelled_one_by_one(tmp_path):
    (clip,) = read_table(tmp_path, "path,label,sequence\n1.png,neutral,s\n2.png,,s\n3.png,sad,s\n").clips
    assert (clip.label, [frame.label for frame in clip.source]) == ("sadness", ["neutral", None, "sadness"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a.png,joy\n", "no header"),
        (TABLE.replace(",10", ",9"), "line 3: sequence 's' already has a frame 9"),
        (TABLE.replace(",10", ",1.234"), "line 2: the frame '1.234'"),
        ("path,label\na,b.png,joy\n", "line 2: more cells"),
        ('path,label\na.png,"joy\nb.png,sad\n', "unclosed quote"),
        ("path,label\né.png,joy\n".encode("cp1252"), "CSV UTF-8"),
        ("path,label\n", "no labelled faces"),
        (
            TABLE.replace("label", "emotion"),
            "line 1: the header lacks the column label; it has path, emotion",
        ),
        (TABLE.replace("path", "file"), "lacks the column path"),
        (TABLE.replace(",,Ann", ",,"), "line 3: sequence 's' has no subject here, but has one on line 2"),
        (TABLE.replace(",s,", ",NA,"), "line 3: NA may name a sequence"),
        ("path,label,sequence\nann/1.png,joy,s\nbob/1.png,joy,s\n", "line 3: .* 1.png in two folders"),
    ],
)
def test_an_unclear_table_is_refused_with_the_cause(tmp_path, text, cause):
    with pytest.raises(MienError, match=cause):
        read_table(tmp_path, text)


def test_ckplus_gives_people_and_sequences_without_contempt(tmp_path):
    frames = [
        f"cohn-kanade-images/S010/00{take}/S010_00{take}_0000000{at}.png" for take in "123" for at in "13"
    ]
    labels = {
        f"Emotion/S010/00{take}/S010_00{take}_00000003_emotion.txt": f"   {take}.0000000e+00\n"
        for take in "12"
    }
    data = read_dataset(tree(tmp_path, *frames, **labels))
    assert outline(data) == [("anger", "S010", ["S010_001_00000001.png", "S010_001_00000003.png"])]
    assert (data.labels, data.onset) == (("neutral", "anger"), True)
    assert [(name, reason.split()[-1]) for name, reason in data.set_aside] == [
        ("1 sequence", "expressions"),
        ("1 sequence", "label"),
    ]


def test_fer_takes_the_votes_and_drops_test_images_seen_in_training(tmp_path):
    rows = [(1, "Training"), (2, "Training"), (1, "PublicTest"), (3, "PublicTest")]
    images = "emotion,pixels,Usage\n" + "".join(f"0,{f'{grey} ' * 2304},{usage}\n" for grey, usage in rows)
    assert {clip.label for clip in read_dataset(tree(tmp_path, **{"fer2013.csv": images})).clips} == {"anger"}

    agreed, split = "x,x,1,9,0,0,0,0,0,0,0,0\n", "x,x,3,3,4,0,0,0,0,0,0,0\n"
    data = read_dataset(tree(tmp_path, **{"fer2013new.csv": VOTES + agreed + split + agreed * 2}))
    kept = [(clip.label, clip.split, clip.source[0, 0]) for clip in data.clips]
    assert kept == [("joy", "train", 1), ("joy", "test", 3)]
