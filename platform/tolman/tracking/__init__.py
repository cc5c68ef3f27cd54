"""MLflow as a live mirror of a study. A process of its own writes it, so no study waits for it."""
