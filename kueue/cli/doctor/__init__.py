"""The checks of `doctor`. Each reads the cluster, changes nothing, and yields findings."""
