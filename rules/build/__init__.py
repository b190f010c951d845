"""Why a build does not compile, link or compute right."""
