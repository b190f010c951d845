"""A large wheel's folders are not listed while they are as it left them, and nothing that came later is missed."""

import os
import shutil
import time
from dataclasses import replace

import pytest

from mkldoctor.discovery.files import environment_files
from mkldoctor.fs import FileSystem
from mkldoctor.fs.overlay import Overlay
from mkldoctor.target import Target

TICK = 0.02  # more than the kernel's step for the times of files


@pytest.fixture
def package(sandbox):
    sandbox.venv()
    files = [sandbox.write(sandbox.site / f"big/part{number}/deep/module.py", "") for number in range(12)]
    files.append(sandbox.write(sandbox.site / "big/part0/deep/own.so", ""))
    time.sleep(TICK)
    sandbox.record("big", "1.0", files)
    time.sleep(TICK)
    return sandbox.site / "big"


def target_of(sandbox):
    return Target.open(python=str(sandbox.prefix))


def found(sandbox):
    listing = environment_files(target_of(sandbox))
    assert listing.unknown == []
    return {os.path.relpath(file, sandbox.site / "big") for file in listing.files}


def listed(sandbox, monkeypatch):
    folders, entries = [], FileSystem.entries
    monkeypatch.setattr(FileSystem, "entries", lambda fs, at, *rest: folders.append(at) or entries(fs, at, *rest))
    found(sandbox)
    return {os.path.relpath(folder, sandbox.site) for folder in folders if folder.startswith(f"{sandbox.site}/big")}


def test_only_the_top_and_the_folders_with_libraries_are_listed(sandbox, package, monkeypatch):
    assert listed(sandbox, monkeypatch) == {"big", "big/part0/deep"}
    assert found(sandbox) == {"part0/deep/own.so"}


@pytest.mark.parametrize("stray", ["stray.so", "part3/stray.so", "part3/deep/stray.so", "part3/deep/new/er/libx.so.1"])
def test_a_library_that_was_copied_in_is_found(sandbox, package, stray):
    sandbox.write(package / stray, "")
    assert stray in found(sandbox)


def test_it_is_found_although_the_folders_time_was_put_back(sandbox, package):
    before = (package / "part3").stat()
    sandbox.write(package / "part3/stray.so", "")
    os.utime(package / "part3", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "part3/stray.so" in found(sandbox)


def test_a_library_of_an_earlier_wheel_in_the_same_folders_is_found(sandbox, package):
    sandbox.record("plugin", "1.0", [sandbox.write(package / "part3/plugins/plugin.so", "")])
    time.sleep(TICK)
    (sandbox.site / "big-1.0.dist-info/RECORD").touch()
    assert "part3/plugins/plugin.so" in found(sandbox)


def test_a_recorded_folder_that_is_gone_is_nothing_unknown(sandbox, package):
    shutil.rmtree(package / "part0/deep")
    time.sleep(TICK)
    (sandbox.site / "big-1.0.dist-info/RECORD").touch()
    assert found(sandbox) == set()


def test_a_file_that_is_laid_over_is_found(sandbox, package):
    target, added = target_of(sandbox), f"{package}/part3/deep/added.so"
    assert added in environment_files(replace(target, fs=Overlay(target.fs, {added: b""}))).files
