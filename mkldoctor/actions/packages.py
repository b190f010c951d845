"""Installing, upgrading and removing packages. In a project, its own tool does that, so that the next sync keeps it."""

from __future__ import annotations

from abc import abstractmethod

from mkldoctor.actions import package_lists, project_tools
from mkldoctor.actions.base import FileChange
from mkldoctor.atlas.installers import Installer, Obstacle, ProjectTool
from mkldoctor.atlas.packages import Pin
from mkldoctor.frozen import frozen
from mkldoctor.text import command_line, quote


@frozen
class PackageAction(FileChange):
    installer: Installer

    def commands(self) -> list[str]:
        """One line, so that nothing is recorded unless the installer succeeds."""
        preparation = self.installer.preparation
        first = [command_line(preparation)] if preparation and not self.project_tool else []
        return [" && ".join([*first, *self._steps()])]

    def notes(self) -> list[str]:
        obstacle = self.obstacle
        return [f"First install what this needs: {obstacle.reason}."] if obstacle and obstacle.kind == "absent" else []

    @property
    def obstacle(self) -> Obstacle | None:
        return self.installer.obstacle

    @property
    def refusal(self) -> str | None:
        return self.obstacle.reason if self.obstacle and self.obstacle.kind == "refuses" else None

    @property
    def project_tool(self) -> ProjectTool | None:
        """The project's tool, if it can do this."""
        return None

    @abstractmethod
    def _steps(self) -> list[str]: ...

    def _listing(self, name: str) -> str:
        """A command that prints the package with its version, and fails if it is not installed."""
        installer = self.installer
        if installer.kind == "conda":
            listing, match = ["list", *installer.where, "--export"], ["grep", f"^{name}="]
        else:
            listing, match = ["list", *installer.where, "--format=freeze"], ["grep", "-i", f"^{name}=="]
        return f"{command_line([*installer.program, *listing])} | {command_line(match)}"

    def _by_installer(self, verb: str, *arguments: str) -> str:
        return command_line([*self.installer.program, *verb.split(), *self.installer.where, *arguments])


@frozen
class Install(PackageAction):
    pins: tuple[Pin, ...]
    again: bool = False  # put back the files of what is already installed
    into: str | None = None  # pip or uv: a prefix of its own, beside what is installed
    options: tuple[str, ...] = ()
    variables: tuple[tuple[str, str], ...] = ()  # for a build from source
    within: str = ""  # such as `<2026`: the range to ask for and to keep, of which the pins are the newest
    if_present: bool = False  # for a name out of a stranger's file, which must not have something new installed

    @property
    def project_tool(self) -> ProjectTool | None:
        tool = self.installer.project
        if not tool or self.into or self.options:
            return None
        if self.again and not project_tools.can_reinstall(tool, self._names):
            return None
        return tool

    @property
    def obstacle(self) -> Obstacle | None:
        """A prefix of its own leaves the environment alone, so nothing there can refuse it."""
        return None if self.into and self.installer.refuses else self.installer.obstacle

    @property
    def refusal(self) -> str | None:
        tool = None if self.again else self.project_tool
        if tool and (names := sorted(tool.overridden.intersection(self._names))):
            return f"pyproject.toml overrides or excludes {names[0]} under [tool.{tool.name}]: remove that entry first"
        return super().refusal

    @property
    def destination(self) -> str | None:
        """The folder that gets `lib` and `bin`."""
        return self.into + self.installer.own_prefix_suffix if self.into else self.installer.prefix

    @property
    def is_undone_by_source(self) -> bool:
        """Whether a file that it cannot change would bring back another version."""
        listed = self.installer.package_list
        if self.again or self.into:
            return False
        return bool(listed and not listed.last_line and any(map(listed.entry, self._names)))

    @property
    def requirements(self) -> dict[str, str]:
        """What it asks the installer for, by the package's name."""
        return dict(zip(self._names, self._requirements, strict=True))

    def notes(self) -> list[str]:
        notes, installer = super().notes(), self.installer
        if installer.package_list and self.is_undone_by_source:
            notes.append(f"To make it last, ask for {' '.join(self._requirements)} in {installer.package_list.path}.")
        if installer.project and self.options and self.pins:
            notes.append(f"To make it last, give {installer.project.name} the same options in the project's manifest.")
        return notes

    def _steps(self) -> list[str]:
        guard = [self._listing(self._names[0])] if self.if_present else []
        return [*guard, *self._changing()]

    def _changing(self) -> list[str]:
        if not (tool := self.project_tool):
            return [*self._installing(), *self._recording()]
        if self.again:
            return [project_tools.reinstall(tool, self._names)]
        return project_tools.add(tool, self.installer.registry, self.requirements)

    def _installing(self) -> list[str]:
        installer = self.installer
        verb = (installer.verbs.reinstall if self.again else installer.verbs.install).split()
        if self.into and installer.kind == "pip":
            verb.append("--ignore-installed")
        if self.into:
            verb += ["--prefix", self.into]
        argv = [*installer.program, *verb, *installer.where, *installer.source, *self._requirements, *self.options]
        if self.variables:
            argv = ["env", *map("=".join, self.variables), *argv]
        refresh = [command_line([*installer.program, "update"])] if installer.kind == "apt" else []
        return [*refresh, command_line(argv)]

    def _recording(self) -> list[str]:
        if self.again or self.into or self.options:
            return []
        steps, pin_file, listed = [], self.installer.pin_file, self.installer.package_list
        if pin_file and self._held:
            # The first newline is for a file whose last line has none.
            steps.append(f"printf '\\n%s\\n' {command_line(self._held)} >> {quote(pin_file)}")
        if listed and listed.last_line:
            steps += [package_lists.ask_for(listed, *pair) for pair in self.requirements.items()]
        return steps

    @property
    def _names(self) -> list[str]:
        return [pin.name for pin in self.pins]

    @property
    def _requirements(self) -> list[str]:
        return [pin.name + self.within if self.within else self.installer.spell(pin) for pin in self.pins]

    @property
    def _held(self) -> list[str]:
        """What an update must not change: a range, or the choice of a build."""
        if self.within:
            return [f"{name} {self.within}" for name in self._names]
        return [f"{pin.name}=*={pin.build}" for pin in self.pins if pin.build]


@frozen
class ReinstallPresent(PackageAction):
    """Put back the files of a package whose version only the installer knows."""

    name: str
    options: tuple[str, ...] = ()

    def _steps(self) -> list[str]:
        installer = self.installer
        (reinstall,) = Install(installer, (), again=True, options=self.options).commands()
        return [f"pin=$({self._listing(self.name)})", f'{reinstall} "$pin"']


@frozen
class Upgrade(PackageAction):
    name: str
    if_present: bool = False  # for a name out of a log, which must not be a way to have something new installed

    @property
    def project_tool(self) -> ProjectTool | None:
        tool = self.installer.project
        return tool if tool and self.name in tool.locked else None

    def _steps(self) -> list[str]:
        if tool := self.project_tool:
            return project_tools.upgrade(tool, self.name)
        guard = [self._listing(self.name)] if self.if_present else []
        return [*guard, self._by_installer(self.installer.verbs.upgrade, *self.installer.source, self.name)]


@frozen
class Uninstall(PackageAction):
    names: tuple[str, ...]

    @property
    def project_tool(self) -> ProjectTool | None:
        tool = self.installer.project
        return tool if tool and all(map(tool.declares, self.names)) else None

    def notes(self) -> list[str]:
        notes, tool = super().notes(), self.installer.project
        if tool and not self.project_tool and tool.locked.intersection(self.names):
            notes.append(f"Another dependency asks for it, so {tool.name}'s next sync will bring it back.")
        return notes

    def _steps(self) -> list[str]:
        if tool := self.project_tool:
            return project_tools.remove(tool, self.installer.registry, self.names)
        steps = [self._by_installer(self.installer.verbs.uninstall, *self.names)]
        if (listed := self.installer.package_list) and listed.last_line:
            steps += [package_lists.leave_out(listed, entry) for entry in map(listed.entry, self.names) if entry]
        return steps
