"""The `crossgap vision` commands, which need the extra `vision`."""
