"""Build mkldoctor.pyz: `python -m tools.pyz [OUTPUT]`."""
