"""Descriptions of an aligned face: LBP, AAM and network features."""
