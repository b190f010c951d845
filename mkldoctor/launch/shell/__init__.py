"""Follow a shell script without running it. What only running could tell becomes a placeholder."""
