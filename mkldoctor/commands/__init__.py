"""One module for each command and API call. They share code through the topics, and never import each other."""
