"""What the deep RL comparators share."""
