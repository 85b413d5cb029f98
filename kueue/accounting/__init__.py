"""The record of runs: who held which quota, from when to when, and why it ended."""
