"""The facial actions that mien measures, each with its unit in the Facial Action Coding System."""

FACS_UNITS = {
    "inner_brow_raise": "1",
    "outer_brow_raise": "2",
    "brow_lower": "4",
    "eye_widen": "5",
    "cheek_raise": "6",
    "lid_tighten": "7",
    "nose_wrinkle": "9",
    "upper_lip_raise": "10",
    "smile": "12",
    "lip_corner_depress": "15",
    "chin_raise": "17",
    "pucker": "18",
    "lip_stretch": "20",
    "lip_press": "24",
    "lips_part": "25",
    "jaw_drop": "26, 27",
    "left_eye_close": "43",
    "right_eye_close": "43",
}
ACTIONS = tuple(FACS_UNITS)
"""In the order of the network's output. Left and right are the person's own."""
