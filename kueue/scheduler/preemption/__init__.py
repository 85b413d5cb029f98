"""This package chooses victims, and sees to it that their quota reaches the Workload that preempted them.

Victims are chosen in `selection.py`, which runs one of two algorithms over the candidates that `candidates.py` allows:
`classic.py`, or `fair_sharing.py` with its `target_order.py`. Within one queue they go in the order of
`victim_order.py`. Once they are evicted, `holds.py` keeps their quota for the preemptor, and `loop_guard.py` ends
preemptions that would otherwise repeat for ever.
"""
