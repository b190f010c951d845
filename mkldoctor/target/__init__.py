"""What is inspected: a machine or an image, its variables, and a Python environment on it."""

from mkldoctor.target.binaries import Binaries
from mkldoctor.target.environment import Environment, find_environment
from mkldoctor.target.packages import Package, Packages
from mkldoctor.target.target import Target

__all__ = ["Binaries", "Environment", "Package", "Packages", "Target", "find_environment"]
