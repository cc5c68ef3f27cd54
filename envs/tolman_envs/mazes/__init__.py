"""Mazes that are specific to one test."""
