"""What the names of files and folders say: which make one run, in what order, and at what age."""
