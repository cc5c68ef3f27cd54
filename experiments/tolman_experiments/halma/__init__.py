"""HALMA's experiment: one training phase, then new mazes and three tests of generalisation."""
