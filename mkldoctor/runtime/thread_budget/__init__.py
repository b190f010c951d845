"""The threads that a job keeps busy at one time, against the CPUs that it has."""
