"""A reader for each kind of file that describes a data set. `table.py` lists them."""
