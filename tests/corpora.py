"""Labelled data after its pass through the face finder."""

from mien.commands.train.corpus import Viewing
from mien.commands.train.datasets.layouts import Naming, read_dataset
from mien.commands.train.run import prepare
from tests.labelled import PEOPLE


def prepared(root, recipe="lbp", **viewing):
    return prepare(recipe, read_dataset(root, Naming(subject_pattern=PEOPLE)), Viewing(**viewing))
