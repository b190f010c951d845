"""Facts in, findings out. Each module of a topic's folder is one rule, and its docstring is the rule's page."""
