"""Every layout of labelled data, as people really save it."""

import pytest

from mien.datasets.dataset import DataError
from mien.datasets.layouts import read_dataset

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


def read_table(root, text):
    return read_dataset(tree(root, **{"data.csv": text}) / "data.csv")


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
    assert [name for name, _ in data.left_out] == ["loose.png", "Happy/notes.txt"]


def test_train_and_test_folders_are_parts_and_not_labels(tmp_path):
    data = read_dataset(tree(tmp_path, "train/sad/a.png", "train/happy/b.png", "test/Sad/c.png"))
    assert data.labels == ("joy", "sadness")
    assert [clip.name for clip in data.part("test").clips] == ["test/Sad/c.png"]


def test_people_are_read_from_paths(tmp_path):
    tree(tmp_path, "joy/P1_a.png", "sad/p1_b.png", "sad/P22_a.png")
    assert [clip.subject for clip in read_dataset(tmp_path, r"/(\w\d+)_").clips] == ["p1", "p1", "p22"]
    with pytest.raises(DataError, match=r"no person in sad/p1_b\.png"):
        read_dataset(tmp_path, r"P\d+")
    with pytest.raises(DataError, match="not a regular expression"):
        read_dataset(tmp_path, "(")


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
    ],
    ids=["clean", "excel", "semicolons", "tabs", "title", "typed", "from R"],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, text):
    assert outline(read_table(tmp_path, text)) == [
        ("anger", "bob", "b.png"),
        ("joy", "ann", ["1.png", "2.png"]),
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
    ],
)
def test_an_unclear_table_is_refused_with_the_cause(tmp_path, text, cause):
    with pytest.raises(DataError, match=cause):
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


def test_fer_takes_the_votes_and_drops_test_images_seen_in_training(tmp_path):
    rows = [(1, "Training"), (2, "Training"), (1, "PublicTest"), (3, "PublicTest")]
    images = "emotion,pixels,Usage\n" + "".join(f"0,{f'{grey} ' * 2304},{usage}\n" for grey, usage in rows)
    assert {clip.label for clip in read_dataset(tree(tmp_path, **{"fer2013.csv": images})).clips} == {"anger"}

    agreed, split = "x,x,1,9,0,0,0,0,0,0,0,0\n", "x,x,3,3,4,0,0,0,0,0,0,0\n"
    data = read_dataset(tree(tmp_path, **{"fer2013new.csv": VOTES + agreed + split + agreed * 2}))
    kept = [(clip.label, clip.split, clip.source[0, 0]) for clip in data.clips]
    assert kept == [("joy", "train", 1), ("joy", "test", 3)]
