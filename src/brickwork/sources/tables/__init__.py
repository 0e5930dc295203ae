"""Sources that are rows: CSV, JSON, Parquet, arrays, and other libraries' data sets."""
