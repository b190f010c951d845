"""Would the target work after this install?"""

from __future__ import annotations

from mkldoctor.build.check import check_shell
from mkldoctor.discovery.files import environment_files
from mkldoctor.fact import Collected
from mkldoctor.finding import Report, Unknown, merged
from mkldoctor.formats.requirements import InstallRequest
from mkldoctor.install.adapt_fixes import FixAdapter
from mkldoctor.install.dependencies import installed
from mkldoctor.install.destination import Destination
from mkldoctor.install.overlay import laid_over, libraries_of
from mkldoctor.install.overwrites import overwrites
from mkldoctor.install.plan import Plan, plan_alone
from mkldoctor.install.temporary_folder import scratch_space
from mkldoctor.install.uninspected import may_yet_arrive
from mkldoctor.load.check import check_environment, check_loading
from mkldoctor.load.scan import ScanRequest
from mkldoctor.pipeline import judge, judge_facts
from mkldoctor.sections import PlannedPackage
from mkldoctor.target import Target


def check_install(plan: Plan, request: InstallRequest, destination: Destination) -> Report:
    after = laid_over(destination, plan.packages)
    adapter = FixAdapter(request, plan.packages, destination, after)
    planned = planned_packages(plan, destination)
    header = Report(details={"environment": after.environment or destination.environment, "install": planned})
    loading = check_environment(after, is_undone=adapter.is_undone)
    reports = [header, adapter.adapted(with_install_facts(loading, plan, destination, after))]
    if plan.builds:
        reports.append(check_shell(after))
    return merged(reports)


def planned_packages(plan: Plan, destination: Destination) -> list[PlannedPackage]:
    versions = {name: package.version for name, package in installed(destination.target).items()}
    return [PlannedPackage(package.name, package.version, versions.get(package.name)) for package in plan.packages]


def check_wheel(target: Target, path: str) -> Report:
    """The wheel's own files, as if it alone were installed. Nothing is fetched."""
    destination, wheel = Destination(target), target.fs.host_path(path)
    with scratch_space() as scratch:
        plan = plan_alone(wheel, destination, scratch)
        if not plan.packages:
            return judge(Collected(plan.incompatible, plan.unknown))
        after = laid_over(destination, plan.packages)
        request = InstallRequest({}, [wheel])
        request.add(wheel)
        adapter = FixAdapter(request, plan.packages, destination, after)
        files = ScanRequest(libraries_of(plan.packages[0], destination), beside=environment_files(after).files)
        loading = check_loading(after, files, is_undone=adapter.is_undone)
        return adapter.adapted(with_install_facts(loading, plan, destination, after))


def with_install_facts(loading: Report, plan: Plan, destination: Destination, after: Target) -> Report:
    overlaps = (finding for finding in loading.findings if finding.rule == "package-overlap")
    reported = {location.path for finding in overlaps for location in finding.locations}
    overwritten = overwrites(destination.target, after, [package.name for package in plan.packages])
    facts = [*plan.incompatible, *(fact for fact in overwritten if reported.isdisjoint(fact.paths))]
    findings, unknown = list(judge_facts(facts).findings), [*plan.unknown, *loading.unknown]
    for finding in loading.findings:
        if may_yet_arrive(finding, plan, destination, after):
            unknown.append(Unknown(finding.subject, "not here yet, but a package that was not seen may bring it"))
        else:
            findings.append(finding)
    return Report(tuple(findings), tuple(unknown), loading.details)
