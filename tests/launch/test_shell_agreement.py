"""A script gives its program the variables that the real shell would, or else they are unknown."""

import subprocess
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mkldoctor.errors import InputError
from mkldoctor.formats.unknown_text import is_known
from mkldoctor.launch.follow import follow_script
from mkldoctor.target import Target
from tests.sandbox import FUZZ_EXAMPLES, Sandbox

POSIX = r"""
export V=$(dirname "$0")
V=`dirname "$0"`; export V
export V="$(cd "$(dirname "$0")/.." && pwd)"
export V="$(CDPATH= cd -- "$(dirname -- "$0")" >/dev/null 2>&1 && pwd -P)"
export V="$(dirname "$(readlink -f "$0")")/../lib"
export V="$(realpath "$0")" W="${0%/*}"
export V="${0##*/}:$(basename "$0" .sh)"
V=$0; while [ -h "$V" ]; do d=$(dirname "$V"); V=$(readlink "$V"); case $V in /*);; *) V=$d/$V;; esac; done; export V
V=$0; while [ -h "$V" ]; do l=`ls -ld "$V"`; V=`expr "$l" : '.*-> \(.*\)$'`; expr "$V" : '/.*' && W=1; done; export V W
cd "$(dirname "$0")" || exit 1; export V=$PWD
export V=a${UNSET:+:$UNSET} W=b${OLD:+:$OLD}
: ${V=first}; : "${V:=second}"; export V
if [ -z "$OLD" ]; then V=1; elif test "$OLD" != old -o -d /none; then V=2; else V=3; fi; export V
case "$(uname -s)" in Darwin) V=mac;; Lin*|GNU) V=linux;; esac; export V
V=not-exported; OLD=still-exported
unset OLD; set -a; V=all; set +a; W=none
add() { local d=$1; [ -d "$d" ] || return 1; V=$d:$V; }; add /usr; add /none || W=no; export V W=$W$d
for d in "$HOME"/app/l*; do V=$V:$d; done; export V
. "$HOME/app/env.sh"
(export V=inner); export W=~/x:~/y
set -- a "b c"; shift; for word; do V="$V[$word]"; done; export V W=$#
IFS=:; list=a:b; for entry in $list; do V=$entry$V; done; unset IFS; export V
eval "export V=\"$OLD\""
command -v no-such-program >/dev/null || export V=absent
cat <<'END' >/dev/null⏎export V=in-a-document⏎END⏎export W='$OLD' # V=comment
V=once exec "$HOME/app/show"
exec env -u OLD V=by-env nice -n 1 "$HOME/app/show"
exec env -i W=alone "$HOME/app/show"
exec sh -c 'V=$1 exec "$0"' "$HOME/app/show" word
export V=$(printf '%s/lib' "$OLD")
"""
BASH = r"""
export V="$( cd -- "$( dirname -- "${BASH_SOURCE[0]}" )" &> /dev/null && pwd )"
if [[ $OLD == o* && ! ( -z $HOME || -f /none ) ]]; then export V=yes; fi
folders=(a "b c"); folders+=(d); for one in "${folders[@]}"; do V+=":$one"; done; export V W=${#folders[@]}
function set_it { declare -x W=$1; export V=${1/l/L}${1:1:1}; }; set_it "$OLD"; W=x; export W
pushd "$HOME/app" >/dev/null; export V=$(pwd); popd >/dev/null; export W=$PWD
name=OLD; export V=${!name}
"""
UNKNOWN = r"""
export V=$(hostname)
export V=$(echo a | sed s/a/b/)
if grep -q avx2 /proc/cpuinfo; then V=a; else V=b; fi; export V
grep -q avx2 /proc/cpuinfo && export V=a
f() { if hostname; then V=a; return; fi; V=b; }; f; export V
for x in a b; do V=$x; hostname && break; done; export V
case $(hostname) in login*) export V=a;; esac
read V; export V
select V in a b; do break; done; export V
export V=$((1 + $$))
export V=$(< /etc/hostname)
module load mkl; export V=$MKLROOT
source /no/such/setvars.sh; export V=$MKLROOT
"""


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    sandbox = Sandbox(tmp_path_factory.mktemp("a home"))
    source = "#include <stdio.h>\nint main(int n, char **v, char **e) { while (*e) puts(*e++); }"
    sandbox.compile("app/show", source)
    sandbox.write("app/env.sh", 'export V=sourced\n[ -n "$OLD" ] && return\nexport V=too-far\n')
    sandbox.write("app/lib/file", "")
    sandbox.write("app/run.sh", "").chmod(0o755)
    (sandbox.folder / "link.sh").symlink_to("app/run.sh")
    return sandbox


def followed(home, shell, line):
    home.write("app/run.sh", f'#!{shell}\n{line.replace("⏎", chr(10))}\nexec "$HOME/app/show" "$@"\n')
    variables = {"HOME": str(home.folder), "PATH": "/usr/bin:/bin", "OLD": "old", "V": None, "W": None}
    target = Target.open().with_variables(variables)
    return follow_script(target, str(home.folder / "link.sh")), target.variables


def lines(text):
    return text.strip().splitlines()


@pytest.mark.parametrize(
    ("shell", "line"),
    [
        *(("/bin/sh", line) for line in lines(POSIX)),
        *(("/usr/bin/env bash", line) for line in lines(POSIX) + lines(BASH)),
    ],
)
def test_the_program_gets_what_the_real_shell_gives_it(home, shell, line):
    result, variables = followed(home, shell, line)
    printed = subprocess.run([home.folder / "link.sh"], env=variables, capture_output=True, text=True, check=True)
    real = dict(row.partition("=")[::2] for row in printed.stdout.splitlines())
    (launch,) = result.launches
    assert launch.program == str(home.folder / "app/show")
    assert launch.is_certain
    assert not result.unknown
    names = ("V", "W", "OLD")
    assert [*map(launch.variables.get, names)] == [*map(real.get, names)]


@pytest.mark.parametrize("line", lines(UNKNOWN))
def test_what_only_running_would_tell_is_unknown(home, line):
    (launch,) = followed(home, "/bin/bash", line)[0].launches
    assert not is_known(launch.variables["V"])


PIECES = [*sorted(set((POSIX + BASH + UNKNOWN).split())), "\n", ";", "\\", "${", "$(", "`", "\x01", "exec", "sh"]


@settings(max_examples=FUZZ_EXAMPLES, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(PIECES), max_size=8))
def test_any_text_is_followed_or_refused(home, pieces):
    with suppress(InputError):
        for launch in followed(home, "/bin/bash", " ".join(pieces))[0].launches:
            assert launch.program.startswith("/")
