"""Inputs whose columns are known without parsing: Parquet, SQLite, Arrow tables and data frames.

arrow, frames   flatten typed and nested columns into `Block`s of text, under dotted titles
blocks          recognise the format by those titles, and turn the blocks into batches
"""
