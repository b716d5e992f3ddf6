"""Labelled data after its pass through the face finder."""

from mien.datasets.layouts import Naming, read_dataset
from mien.training.commands import prepare
from mien.training.corpus import Viewing
from tests.labelled import PEOPLE


def prepared(root, recipe="lbp", **viewing):
    return prepare(recipe, read_dataset(root, Naming(subject_pattern=PEOPLE)), Viewing(**viewing))
