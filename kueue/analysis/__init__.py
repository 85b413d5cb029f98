"""This package answers "why" and "what if" questions by running the real scheduler on a copy of the cluster state.

- `explain` says why a Workload waits, and finds a change that would start it.
- `forecast` estimates when each waiting Workload will start.
- `plan` shows what applying some manifests would do.
- `simulate` replays a history of jobs against queue manifests.

The last three move time forward with `simulator.py`. The package does no I/O, so both the visibility API and the CLI
use it.
"""
