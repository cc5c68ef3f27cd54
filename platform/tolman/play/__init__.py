"""The console in which people take a test, or play a benchmark's game."""
