"""Starting the service from the command line: its store, its port and Ray."""
