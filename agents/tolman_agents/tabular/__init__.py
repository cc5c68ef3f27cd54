"""What the comparators that keep tables of states share."""
