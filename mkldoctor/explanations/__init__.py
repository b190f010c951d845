"""What does a name or a log mean? Joins the atlas and the log reader with the files on this machine."""
