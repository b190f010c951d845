"""Import modules, and report each library that Python opens on the way. Arguments: DESCRIPTOR MODULE...

Events are written as they happen, one JSON list a line, so that they survive a crash.
"""

import json
import os
import sys
import traceback

events = int(sys.argv[1])
modules = sys.argv[2:]
del sys.argv[1:]


def report(*event):
    os.write(events, (json.dumps(event) + "\n").encode())


def watch(holder, name, describe):
    original = getattr(holder, name)

    def watched(*arguments, **options):
        report("opening", *describe(*arguments))
        try:
            result = original(*arguments, **options)
        except Exception as error:
            report("refused", str(error))
            raise
        report("opened")
        return result

    setattr(holder, name, watched)


def watch_openings():
    if sys.version_info[0] > 2:
        import _imp

        watch(_imp, "create_dynamic", lambda spec, *_: (spec.origin, sys.getdlopenflags(), False))
    try:
        import ctypes
    except ImportError:
        return
    watch(ctypes, "_dlopen", lambda name, mode=0: (name and "%s" % name, mode | 2, True))


def report_state():
    with open("/proc/self/maps", "rb") as maps:
        report("state", maps.read().decode("latin-1"), dict(os.environ if sys.version_info[0] > 2 else {}))


watch_openings()
for module in modules:
    report("importing", module)
    try:
        __import__(module)
    except BaseException as error:
        traceback.print_exc()
        report("raised", type(error).__name__, str(error))
        report_state()
        sys.stderr.flush()
        os._exit(1)
    report_state()
report("done")
os._exit(0)
