"""The shipped model folders, installed as a package so that they travel in the wheel."""
