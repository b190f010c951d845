"""Make the first fixes of one report agree, so that they can be pasted one after another."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from mkldoctor.actions.base import Action
from mkldoctor.actions.builds import Reconfigure
from mkldoctor.actions.elf import EditElf
from mkldoctor.actions.packages import Install, Uninstall
from mkldoctor.actions.variables import SetVariable
from mkldoctor.atlas.packages import INTEL_OPENMP, MKL, Pin
from mkldoctor.atlas.releases import releases
from mkldoctor.finding import SEVERITIES, Finding, Fix, leading
from mkldoctor.target import Target
from mkldoctor.text import version_key

_LISTS = ("LD_LIBRARY_PATH", "LD_PRELOAD")
_LIBRARY_OPTIONS = ("_LIBRARIES", "_link_args")  # how the names of CMake's and Meson's lists end


def agreeing(findings: Sequence[Finding], target: Target) -> list[Finding]:
    """Each finding leads with a fix that keeps what the earlier ones did. Errors choose before warnings."""
    problems = [finding for finding in leading(findings) if finding.severity != "info" and finding.fixes]
    problems.sort(key=lambda finding: SEVERITIES.index(finding.severity))
    removers = [finding.fixes[0] for finding in problems if _removed(finding.fixes[0].actions)]
    new_mkl = _new_mkl(action for finding in problems for action in finding.fixes[0].actions)
    done: list[Action] = []
    chosen: dict[int, tuple[Fix, ...]] = {}
    for finding in problems:
        fixes = _without_putting_back(finding.fixes, removers)
        if new_mkl:
            fixes = [_suiting(fix, new_mkl) for fix in fixes]
        fitting = [fix for fix in fixes if not _undoes(fix.actions, done)]
        if not any(fix.actions for fix in fitting) and fixes[0] not in fitting:
            fitting.insert(0, fixes[0].in_words(" (the fix above rules this out, so use a separate environment)"))
        actions = tuple(_on_top(action, done, target) for action in fitting[0].actions)
        if _removed(actions) and set(actions) <= set(done):  # a second removal would fail
            chosen[id(finding)] = (fitting[0].in_words(", as above"),)
        else:
            chosen[id(finding)] = (fitting[0]._replace(actions=actions), *fitting[1:])
        done += actions
    return [replace(finding, fixes=chosen.get(id(finding), finding.fixes)) for finding in findings]


def _without_putting_back(fixes: Sequence[Fix], removers: Sequence[Fix]) -> Sequence[Fix]:
    """A package that is to go is not worth reinstalling: the fix that removes it puts back the other's files."""
    again = {pin.name for action in fixes[0].actions if _is_reinstall(action) for pin in _pins([action])}
    remover = next((fix for fix in removers if fix != fixes[0] and again & _removed(fix.actions)), None)
    return (remover.proven_by(None), *fixes[1:]) if remover else fixes


def _is_reinstall(action: Action) -> bool:
    return isinstance(action, Install) and action.again


def _new_mkl(actions: Iterable[Action]) -> str | None:
    """The version of MKL that they have pip or its kin resolve."""
    pins = _pins(action for action in actions if _is_from_pypi(action) and not _is_reinstall(action))
    return next((pin.version for pin in pins if pin.name == MKL), None)


def _suiting(fix: Fix, mkl_version: str) -> Fix:
    """MKL's wheel sets bounds on Intel's OpenMP, and a release of its own year is always within them."""
    year = version_key(mkl_version)[:1]
    suitable = [release.version for release in releases(INTEL_OPENMP) if version_key(release.version)[:1] == year]
    for at, action in enumerate(fix.actions):
        match action:
            case Install(pins=[Pin(name, str(version))], into=None) if name == INTEL_OPENMP and _is_from_pypi(action):
                if suitable and version_key(version)[:1] != year:
                    install = replace(action, pins=(Pin(name, suitable[-1]),), within="")
                    fix = fix._replace(actions=(*fix.actions[:at], install, *fix.actions[at + 1 :]))
                    return fix.extended(f"; beside MKL {mkl_version}, take {suitable[-1]} instead")
    return fix


def _is_from_pypi(action: Action) -> bool:
    return isinstance(action, Install) and action.installer.registry == "pypi"


def _undoes(actions: Sequence[Action], done: Sequence[Action]) -> bool:
    versions = {pin.name: pin.version for pin in _pins(done) if pin.version}
    if any(versions.get(pin.name, pin.version) != pin.version for pin in _pins(actions) if pin.version):
        return True
    values = _values(done)
    return any(values.get(name, value) != value for name, value in _values(actions).items() if name not in _LISTS)


def _pins(actions: Iterable[Action]) -> list[Pin]:
    return [pin for action in actions if isinstance(action, Install) and not action.into for pin in action.pins]


def _removed(actions: Iterable[Action]) -> set[str]:
    return {name for action in actions if isinstance(action, Uninstall) for name in action.names}


def _values(actions: Iterable[Action]) -> Mapping[str, str | None]:
    return {action.name: action.value for action in actions if isinstance(action, SetVariable) and not action.only_for}


def _on_top(action: Action, done: Sequence[Action], target: Target) -> Action:
    """A step that rewrites a list of folders or libraries, with the changes that earlier steps made to it."""
    if isinstance(action, SetVariable) and action.name in _LISTS and action.name in (values := _values(done)):
        original = target.variables.get(action.name)
        return replace(action, value=_merged(original, values[action.name], action.value) or None)
    if isinstance(action, EditElf) and action.search_path is not None:
        edits = [other for other in done if isinstance(other, EditElf) and other.path == action.path]
        if earlier := [edit.search_path for edit in edits if edit.search_path is not None]:
            return replace(action, search_path=_merged(None, earlier[-1], action.search_path))
    if isinstance(action, Reconfigure):
        return _with_earlier_libraries(action, done)
    return action


def _with_earlier_libraries(action: Reconfigure, done: Sequence[Action]) -> Reconfigure:
    same_tree = [other for other in done if isinstance(other, Reconfigure) and other.folder == action.folder]
    earlier = {name: value for other in same_tree for name, value in other.options if name.endswith(_LIBRARY_OPTIONS)}
    options = ((name, f"{earlier.get(name, '')} {value}".strip()) for name, value in action.options)
    forgotten = dict(option for other in same_tree for option in other.options) if action.arguments else {}
    return replace(action, options=tuple((forgotten | dict(options)).items()))


def _merged(original: str | None, earlier: str | None, later: str | None) -> str:
    """Two changes of one list. What either added comes first, and what either took out stays out."""
    old, first, second = ([entry for entry in (text or "").split(":") if entry] for text in (original, earlier, later))
    added = [entry for entry in (*second, *first) if entry not in old]
    is_in_old_order = [entry for entry in second if entry in old] == [entry for entry in old if entry in second]
    kept = [entry for entry in (first if is_in_old_order else second) if entry in first and entry in second]
    return ":".join(dict.fromkeys([*added, *kept]))
