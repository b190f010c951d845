"""What a fix does. Typed, so that `verify` can apply it to the model before it is shown."""

from mkldoctor.actions.base import Action, Run
from mkldoctor.actions.elf import EditElf
from mkldoctor.actions.packages import Install, Installer, Pin, Uninstall
from mkldoctor.actions.variables import SetVariable

__all__ = ["Action", "EditElf", "Install", "Installer", "Pin", "Run", "SetVariable", "Uninstall"]
