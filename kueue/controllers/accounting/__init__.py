"""This package stores the record of runs, and counts from it what each queue with a budget has spent."""
