"""Labelled data to train on. Two portraits stand for two expressions, and placements for people."""

from tests.faces import CALM, SMILING, encode, face, jpeg, scene

PEOPLE = r"p\d+"
ODD_LABEL = "<b>$_{ & 笑"


def picture(who, person, step=0):
    return scene(face(who, 120 + person + step, 110, 80 + 7 * person, 3 * person - 8), size=(240, 220))


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encode(pixels))


def write_stills(root, classes, people=6):
    for label, who in classes.items():
        for person in range(people):
            save(root / label / f"p{person}.jpg", picture(who, person))
    return root


def write_sequences(root, label, cast):
    for person in range(4):
        for step, who in enumerate(cast):
            save(root / label / f"p{person}" / f"{step}.jpg", picture(who, person, step))
    return root


def write_flawed_stills(root):
    """Twelve good ones, one with no face and one cut short."""
    write_stills(root, {"Neutral": CALM, "Happy": SMILING})
    save(root / "Happy/p0_wall.jpg", scene())
    (root / "Happy/p0_cut.jpg").write_bytes(jpeg(SMILING)[:900])
    return root


def write_onsets(root):
    return write_sequences(
        write_stills(root, {"neutral": CALM}, people=4), ODD_LABEL, [CALM] * 3 + [SMILING] * 4
    )
