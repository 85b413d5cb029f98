"""MultiKueue: the rules by which a job runs in another cluster.

`status.clusterName` is a lock. It is stored before the job is made on a worker, and cleared only once the job is seen
to be gone from there, or the worker is lost. So a job exists on the one worker that the lock names, or on none.
"""
