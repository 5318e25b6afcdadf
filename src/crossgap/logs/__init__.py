"""Episodes, and a reader per format."""
