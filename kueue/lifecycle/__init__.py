"""The rules of a Workload's life: objects and a time go in, the next write comes out."""
