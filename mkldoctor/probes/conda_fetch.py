"""Have conda download and unpack packages into its cache. It runs on conda's own Python.

conda's command line cannot: with a list of addresses, it ignores --download-only, and runs the install scripts.
"""

import json
import sys

if __name__ == "__main__":
    from conda.base.context import context
    from conda.core.package_cache_data import ProgressiveFetchExtract
    from conda.models.match_spec import MatchSpec

    context.__init__()
    with open(sys.argv[1]) as listing:
        specs = [MatchSpec(url, **checksum) for url, checksum in json.load(listing)]
    try:
        ProgressiveFetchExtract(specs).execute()
    except Exception as error:
        sys.exit(str(error))
