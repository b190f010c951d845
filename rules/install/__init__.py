"""Why a package would not work here once installed."""
