"""The history of a model: its steps, its limits, erasing from it, and what earlier releases stored."""
