"""Import modules, and report each library that Python opens on the way. Arguments: DESCRIPTOR MODULE...

Events are written as they happen, one JSON list a line, so that they survive a crash.
"""

import json
import os
import re
import sys
import traceback

events = int(sys.argv[1])
modules = sys.argv[2:]
del sys.argv[1:]


def report(*event):
    os.write(events, (json.dumps(event) + "\n").encode())


def read_maps():
    with open("/proc/self/maps", "rb") as maps:
        return maps.read().decode("latin-1")


def has_started_mkl():
    """MKL picks its layers at its first call, by what is loaded then. NumPy makes one while it is imported."""
    try:
        return "/libmkl_core." in read_maps()
    except EnvironmentError:
        return False


def watch(holder, name, describe):
    original = getattr(holder, name)

    def watched(*arguments, **options):
        report("opening", has_started_mkl(), *describe(*arguments))
        try:
            result = original(*arguments, **options)
        except Exception as error:
            report("refused", str(error))
            raise
        report("opened")
        return result

    setattr(holder, name, watched)


def caller():
    """The file that called into ctypes or cffi."""
    frame = sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__name__", "").split(".")[0] in ("__main__", "ctypes", "cffi"):
        frame = frame.f_back
    return frame.f_code.co_filename


def by_name(name, mode=0):
    return name and "%s" % name, mode | 2, caller()


def watch_extensions():
    import _imp

    watch(_imp, "create_dynamic", lambda spec, *_: (spec.origin, sys.getdlopenflags(), None))
    create = _imp.create_dynamic

    def create_and_watch_cffi(spec, *arguments):
        module = create(spec, *arguments)
        if spec.name == "_cffi_backend" and hasattr(module, "load_library"):
            watch(module, "load_library", by_name)
        return module

    _imp.create_dynamic = create_and_watch_cffi


def watch_ctypes():
    try:
        import ctypes.util
    except ImportError:
        return
    watch(ctypes, "_dlopen", by_name)
    find = ctypes.util.find_library

    def find_library(name):
        found = find(name)
        if not found:
            report("not found", "%s" % name, caller())
        return found

    ctypes.util.find_library = find_library


def report_state():
    report("state", read_maps(), dict(os.environ if sys.version_info[0] > 2 else {}))


def print_traceback():
    """Without the frames of this file."""
    sys.stderr.write(re.sub(r'(?m)^  File "<string>", .*\n(    .*\n)*', "", traceback.format_exc()))


if sys.version_info[0] > 2:
    watch_extensions()
watch_ctypes()
for module in modules:
    report("importing", module)
    try:
        __import__(module)
    except BaseException as error:
        print_traceback()
        files = [frame[0] for frame in traceback.extract_tb(sys.exc_info()[2])]
        report("raised", type(error).__name__, str(error), files)
        report_state()
        sys.stderr.flush()
        os._exit(1)
    report_state()
report("done")
os._exit(0)
