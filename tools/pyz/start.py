"""The archive's `__main__.py`. Every Python since 2.7 must be able to read it, to say that it is too old."""

import sys

TOO_OLD = """mkldoctor needs Python 3.10 or later, and this is Python {0}.{1}.
Start it with a newer one, and name this one as the one to check:
    python3.12 {2} check --python {3}
If the image has no newer Python, check it from another build stage, with --root.
"""

if tuple(sys.version_info) < (3, 10):
    sys.stderr.write(TOO_OLD.format(sys.version_info[0], sys.version_info[1], sys.argv[0], sys.executable))
    sys.exit(3)
else:
    from mkldoctor.cli import main

    main(prog_name="mkldoctor")
