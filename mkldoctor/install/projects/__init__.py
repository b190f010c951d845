"""Would a project's environment work once it is made? Each kind of manifest or lock file is one `InstallSource`."""
