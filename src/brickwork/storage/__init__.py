"""The brick file, the model folder, and the one transaction that changes it."""
