"""Scripts that build and measure mkldoctor. Run them from the checkout: `python -m tools.NAME`."""
