"""Facts in, findings out. Each module of a subfolder is one rule, and its docstring is the rule's page."""

from mkldoctor.rules.engine import FOLDERS, Rule, diagnose, rule_named, rule_names

__all__ = ["FOLDERS", "Rule", "diagnose", "rule_named", "rule_names"]
