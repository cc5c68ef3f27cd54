"""Observation models: how a place becomes an observation."""
