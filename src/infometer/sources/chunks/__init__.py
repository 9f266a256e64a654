"""Tables that are seen a chunk of rows at a time: large files and Spark DataFrames."""
