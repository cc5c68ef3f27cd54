"""What is kept on disk: the cell store, and a study's folder."""
