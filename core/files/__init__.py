"""Reading and writing the files that reviewers exchange."""
