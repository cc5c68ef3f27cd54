"""The pipeline from a plan to a study's folder."""
