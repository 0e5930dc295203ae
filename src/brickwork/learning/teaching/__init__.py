"""`learn`: plan, study (here or on a cluster), and commit."""
