"""Read tables from delimited text and Parquet."""
