"""Playing a history of jobs against queue manifests, with no cluster."""
