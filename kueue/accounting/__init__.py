"""This package keeps the record of runs: who held which quota, from when to when, and why it ended.

`journal` follows the runs in memory. `pages`, `totals` and `checkpoint` are the stored formats, and `record` joins
them all. `spending` and `counting` derive from the record what each budget has spent.
"""
