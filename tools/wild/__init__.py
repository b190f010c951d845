"""Real environments that no rule was written for: healthy, and then broken at random."""
