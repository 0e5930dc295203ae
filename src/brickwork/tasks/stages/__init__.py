"""Asking is a chain of stages over a stream of items. No stage knows another, and `chain.py` lines them up."""
