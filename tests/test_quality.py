import cv2
import numpy as np
import pytest

from mien.core.face.finder import shared_finder
from mien.core.face.quality import Whole, find_flaws, visible_box
from tests.faces import CALM, MASK, OTHER, SMILING, face, scene

EYES = ([33, 160, 158, 133, 153, 144], [263, 387, 385, 362, 380, 373])


def portrait(who, skin=1.0, surroundings=1.0):
    """A picture whose skin and surroundings are each made darker or lighter, and its face."""
    image = cv2.cvtColor(scene(face(who, width=200)), cv2.COLOR_RGB2GRAY)
    (found,), _ = shared_finder().search(image, 1)
    mesh = found.mesh[:, :2].round().astype(np.int32)
    gain = np.full(image.shape, surroundings, np.float32)
    cv2.fillConvexPoly(gain, cv2.convexHull(mesh), skin)
    cv2.fillPoly(gain, [mesh[eye] for eye in EYES], 1)
    return image * gain, found


def is_dark(pixels, found):
    image = pixels.clip(0, 255).astype(np.uint8)
    whole = Whole.of(image, found)
    return "dark" in find_flaws(image, found, whole, visible_box(found, whole.width, whole.height), 0, 0)


def light_at_which_it_turns_dark(pixels, found):
    return next(light for light in np.arange(1, 0, -0.01) if is_dark(pixels * light, found))


# Against a black wall only the eyes tell, and the calm portrait's are in shadow.
@pytest.mark.parametrize(("who", "surroundings"), [(CALM, 1.5), (OTHER, 1.5), (OTHER, 0.1)])
def test_darker_skin_turns_dark_at_about_the_same_light(who, surroundings):
    lighter, darker = (light_at_which_it_turns_dark(*portrait(who, skin, surroundings)) for skin in (1, 0.5))
    assert 0.15 < lighter < 0.4
    assert darker == pytest.approx(lighter, abs=0.07)


def test_a_silhouette_against_a_window_is_dark():
    pixels, found = portrait(SMILING)
    pixels *= 0.06
    pixels[:, :150] = 255
    assert is_dark(pixels, found)


def test_a_lamp_does_not_make_a_dark_room_light():
    pixels, found = portrait(SMILING)
    pixels *= 0.16
    pixels[:70, :70] = 255
    assert is_dark(pixels, found)


def test_dark_glasses_on_dark_skin_are_not_a_dark_picture():
    pixels, found = portrait(SMILING, skin=0.3)
    for eye in found.anchors[:2].astype(int):
        cv2.circle(pixels, tuple(eye), 30, 5, cv2.FILLED)
    assert not is_dark(pixels, found)


def flaws_of(analyzer, pixels):
    return analyzer.image(pixels.clip(0, 255).astype(np.uint8)).faces[0].quality


@pytest.mark.parametrize("who", [CALM, SMILING])
@pytest.mark.parametrize("cloth", [15, 130, 240])
def test_a_masked_face_is_covered(analyzer, who, cloth):
    pixels, found = portrait(who)
    cv2.fillPoly(pixels, [found.mesh[MASK, :2].round().astype(np.int32)], cloth)
    assert "covered" in flaws_of(analyzer, pixels)


@pytest.mark.parametrize("who", [CALM, SMILING])
@pytest.mark.parametrize(("skin", "light"), [(1, 1), (0.5, 1), (0.5, 0.3)])
def test_a_bare_face_is_not_covered_whatever_its_skin_or_light(analyzer, who, skin, light):
    assert "covered" not in flaws_of(analyzer, light * portrait(who, skin)[0])
