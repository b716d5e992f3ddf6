"""LBP against scikit-image, and the face that it is computed on."""

import cv2
import numpy as np
import pytest
from scipy.ndimage import map_coordinates
from skimage import data
from skimage.feature import local_binary_pattern

from mien.core.face.finder import shared_finder
from mien.core.features.lbp import BINS, FACE_SIZE, LbpFeatures, lbp_codes, lbp_histogram
from tests.faces import CALM, SMILING, face, scene


def textbook_codes(image):
    return local_binary_pattern(image, 8, 2, "nri_uniform")[2:-2, 2:-2].astype(int)


def features_of(placed, features):
    image = cv2.cvtColor(scene(placed), cv2.COLOR_RGB2GRAY)
    (found,), _ = shared_finder().search(image, 1)
    return features(image, found)


@pytest.mark.parametrize("shape", [(5, 5), (9, 31), (150, 110)])
def test_codes_equal_scikit_images_on_noise(shape):
    image = np.random.default_rng(1).integers(0, 256, shape, np.uint8)
    assert np.array_equal(lbp_codes(image), textbook_codes(image))


def test_codes_on_a_photo_differ_only_where_an_interpolated_neighbour_ties():
    image = data.camera()[60:210, 170:280]
    differing = np.argwhere(lbp_codes(image) != textbook_codes(image)) + 2
    assert len(differing) < 0.03 * image.size
    corners = np.sqrt(2) * np.array([(1, 1), (1, -1), (-1, 1), (-1, -1)])
    for place in differing:
        neighbours = map_coordinates(image.astype(float), (place + corners).T, order=1)
        assert np.abs(neighbours - image[tuple(place)]).min() < 1e-3


def test_a_flat_picture_has_every_neighbour_as_bright_as_the_centre():
    assert set(lbp_codes(np.full((12, 12), 77, np.uint8)).ravel()) == {BINS - 2}


def test_the_histogram_is_42_regions_of_59_shares():
    image = np.random.default_rng(2).integers(0, 256, FACE_SIZE[::-1], np.uint8)
    codes = textbook_codes(image)
    rows, columns = np.arange(146) * 7 // 146, np.arange(106) * 6 // 106
    regions = [codes[rows == row][:, columns == column] for row in range(7) for column in range(6)]
    expected = np.concatenate([np.bincount(part.ravel(), minlength=59) / part.size for part in regions])
    assert expected.shape == (2478,)
    assert np.allclose(lbp_histogram(image), expected)


def test_alignment_makes_place_size_and_roll_matter_less_than_the_face():
    features = LbpFeatures(eye_distance=20)
    upright = features_of(face(SMILING), features)
    moved = features_of(face(SMILING, 220, 260, width=200, roll=20), features)
    assert np.linalg.norm(upright - moved) < 0.7 * np.linalg.norm(upright - features_of(face(CALM), features))
