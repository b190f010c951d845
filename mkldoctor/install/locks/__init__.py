"""What each kind of lock file would install on this platform."""
