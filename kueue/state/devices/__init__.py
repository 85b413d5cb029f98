"""This package charges the devices of Dynamic Resource Allocation (DRA) to quota."""
