"""Whole jobs, from files to files: what each command of the command line runs."""
