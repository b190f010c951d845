"""Why a back end dropped out of a benchmark."""
