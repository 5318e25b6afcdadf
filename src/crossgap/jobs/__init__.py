"""One module per command: compose the layers below and write the result."""
