"""Reading a model folder, and what is derived from it. Readers take no lock."""
