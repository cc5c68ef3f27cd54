"""Hyperparameter tuning: the candidates, and the choice of a winner."""
