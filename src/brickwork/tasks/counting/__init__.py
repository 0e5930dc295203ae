"""Counting what passes: finds become tracks, and a track counts once."""
