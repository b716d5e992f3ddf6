"""The key points of a face, each with its vertex in the mesh."""

VERTEX_OF_POINT = {
    "right_eye_outer": 33,
    "right_eye_inner": 133,
    "left_eye_inner": 362,
    "left_eye_outer": 263,
    "right_mouth_corner": 61,
    "left_mouth_corner": 291,
    "upper_lip": 13,
    "lower_lip": 14,
    "nose_tip": 1,
    "nose_base": 2,
    "forehead": 10,
    "chin": 152,
    "right_cheek": 234,
    "left_cheek": 454,
}
POINT_NAMES = tuple(VERTEX_OF_POINT)
"""Left and right are the person's own."""
