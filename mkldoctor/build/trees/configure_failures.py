"""Why configuring stopped, or went on without the BLAS that it wanted."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterator

from mkldoctor.atlas import mkl
from mkldoctor.build.configure_facts import BlasNotConfigured, FailedSearch
from mkldoctor.build.facts import BuildFact, IgnoredOptions
from mkldoctor.build.link_facts import Compilation, LinkFacts, LinkResult
from mkldoctor.build.model import Build, BuildSetting, Link, LinkInput, Sdk, title_of
from mkldoctor.build.sdks import SdkFinder
from mkldoctor.build.settings import asks_for_blas, asks_for_mkl
from mkldoctor.build.tool_errors import not_loaded, problems_in
from mkldoctor.build.toolchain import Toolchain
from mkldoctor.build.trees.configurations.base import Configuration
from mkldoctor.build.trees.configure_tests import NAMES_A_BLAS, decisive_test
from mkldoctor.build.trees.steps import language_of
from mkldoctor.formats.flags import lenient_words

_OTHER_BLASES = ("libopenblas", "libblas")


class ConfigureFailures:
    def __init__(
        self, configuration: Configuration, toolchain: Toolchain, sdks: SdkFinder, build: Callable[[str, str], Build]
    ) -> None:
        self._configuration, self._toolchain, self._sdks, self._build = configuration, toolchain, sdks, build
        self._fs = toolchain.target.fs

    def failed_test(self) -> Iterator[BuildFact]:
        """What is wrong with the test program that decided against the BLAS."""
        configuration = self._configuration
        given = [setting.value for setting in configuration.settings]
        if not (test := decisive_test(configuration.tests(), given, has_stopped=not configuration.has_finished)):
            return
        from mkldoctor.logs.reader import LogReader

        reader = LogReader()
        for text in test.output:
            reader.feed(text)
        line = self._toolchain.parse(lenient_words(test.command), configuration.folder)
        if line.mkl_option:  # what stands in for it must serve the links too
            line = line._replace(argv=tuple(word for word in line.argv if word != "-c"))
        line = line._replace(output=f"{title_of(configuration.tool)}'s test program")
        language = language_of(line.sources[0]) if line.sources else "C"
        build = self._build(language, language)._replace(has_fallback=configuration.has_finished)
        link = self._toolchain.link(line if line.links else line._replace(operands=()))
        link_facts = LinkFacts(self._toolchain, self._sdks, build, link, [Compilation(line, [])])
        messages = reader.messages()
        unreachable = tuple(not_loaded(messages, link))
        outcome = LinkResult(succeeded=bool(unreachable), unreachable=unreachable)
        yield from link_facts.facts(problems_in(messages, link, line), outcome)

    def not_found(self, spoilt: Link | None = None, instead: LinkInput | None = None) -> BlasNotConfigured | None:
        """`spoilt` is a link that a NOTFOUND went into, and `instead` the BLAS that the tree took."""
        configuration = self._configuration
        if not (search := configuration.failed_search()):
            return None
        settings = configuration.settings
        asked_by = next(filter(asks_for_mkl, settings), None) or next(filter(asks_for_blas, settings), None)
        sdks = self._candidates(search, asked_by)
        return BlasNotConfigured(
            self._build("CXX", "CXX"),
            configuration.tool,
            configuration.folder,
            search,
            has_stopped=not configuration.has_finished,
            asked_by=asked_by,
            wants_mkl=any(map(asks_for_mkl, settings)) or all("mkl" in name for name in search.names),
            sdks=tuple(sdks),
            package_files=tuple(path for sdk in sdks for path in self._package_files(sdk)),
            spoilt=spoilt,
            instead=instead,
        )

    def passed_over(self, instead: LinkInput) -> Iterator[BuildFact]:
        """MKL was asked for, and another BLAS is linked: MKL was not found, or not even looked for."""
        configuration = self._configuration
        unconfigured = self.not_found(instead=instead)
        asked = [setting for setting in configuration.settings if asks_for_mkl(setting) and "BLA" in setting.name]
        if unconfigured and any("mkl" in name for name in unconfigured.search.names):
            yield unconfigured
        elif asked and asked[0].tool == "cmake" and instead.stem != "libblas":
            options = {setting.name: setting.value for setting in asked}
            yield IgnoredOptions(self._build("CXX", "CXX"), options, tuple(asked), configuration.folder, instead)

    def _candidates(self, search: FailedSearch, asked_by: BuildSetting | None) -> list[Sdk]:
        """The BLASes here that the build would take: the one that it has found, or else those that it looks for."""
        if not search.libraries and not search.packages and search.found:
            return [self._sdks.of_library(search.found[0])]
        names = " ".join(search.names)
        if asked_by and asks_for_mkl(asked_by):
            mains = [mkl.RT]
        else:
            mains = [main for main in _OTHER_BLASES if main[3:] in re.findall(r"(?:lib)?([a-z]+)", names)]
            takes_any = search.option and not (asked_by and "openblas" in asked_by.value.lower())
            mains = [mkl.RT, *mains] if "mkl" in names or takes_any else mains
        folders = (setting.value for setting in self._configuration.settings if "MKL" in setting.name)
        return self._sdks.everywhere(mains, [folder for folder in folders if folder.startswith("/")])

    def _package_files(self, sdk: Sdk) -> list[str]:
        """oneAPI kept them in `tools` at first, and later beside `lib/intel64`."""
        folders = (f"{sdk.lib}/pkgconfig", *(f"{sdk.root}/{name}/pkgconfig" for name in ("lib", "tools", "bin")))
        files = (path for folder in dict.fromkeys(folders) for path in self._fs.glob(folder, "*.pc"))
        return [path for path in files if NAMES_A_BLAS.search(posixpath.basename(path))]
