"""The range of versions to record in a manifest or a conda pin, so that updates go on but do not break it again."""

from __future__ import annotations

from collections.abc import Sequence

from mkldoctor.atlas.releases import Release, releases
from mkldoctor.discovery.facts import Owner
from mkldoctor.text import version_key


def to_keep(chosen: Release, candidates: Sequence[Release], registry: str, present: Owner | None) -> str:
    """A range whose newest release is `chosen`, such as `<2026`. Empty if no later release is known to fail."""
    everything, serving = releases(chosen.product), {release.position for release in candidates}
    exactly = f"=={chosen.pins[registry][1]}"
    if chosen.product != "mkl":  # only of MKL is every feature release sampled
        return exactly if any(later.position not in serving for later in everything[chosen.position :]) else ""
    first = last = chosen.position
    while first - 1 in serving:
        first -= 1
    while last + 1 in serving and registry not in everything[last + 1].pins:
        last += 1
    lower = _boundary(everything[first - 1], everything[first]) if first else version_key(everything[0].version)[:1]
    is_newest = last + 1 == len(everything)
    upper = (version_key(chosen.version)[0] + 1,) if is_newest else _boundary(everything[last], everything[last + 1])
    installed = version_key(present.pin.version or "") if present else ()
    if installed >= upper:
        return f"<{_spelled(upper)}"
    if installed >= lower:  # an unsampled release that does not serve; the range would leave it in place
        return exactly
    return f">={_spelled(lower)},<{_spelled(upper)}"


def _boundary(before: Release, after: Release) -> tuple[int, ...]:
    """The shortest version that parts them."""
    old, new = version_key(before.version), version_key(after.version)
    return next(new[:length] for length in range(1, len(new) + 1) if new[:length] != old[:length])


def _spelled(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))
