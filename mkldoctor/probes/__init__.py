"""Scripts that run inside the Python of the target, which may be as old as 2.7. They import nothing of ours."""
