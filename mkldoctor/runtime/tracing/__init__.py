"""Follow a job with ptrace, so as to see where it crashes, without changing what it does."""
