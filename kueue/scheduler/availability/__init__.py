"""This package works out what the future asks of work that starts now.

Room shrinks at only two kinds of moment: when a maintenance window begins, and when a reserved start comes. Plug-ins
supply both. The availability profile has a time slot for each such moment, with the usage that the root cohort will
have then if all work runs to its time limit. A Workload may start only if it fits in every slot that it could outlast.
"""
