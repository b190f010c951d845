"""Will a program or an import load? The processes to model, their facts, and the checks."""
