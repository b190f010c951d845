"""One module for each key of `Report.details`, with `lines(value, style) -> list[str]`."""
