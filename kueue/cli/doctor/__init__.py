"""This package has `doctor` and its checks. Each check reads the cluster, changes nothing, and yields findings."""
