"""The kinds that have no suspend field: Pods, and the parents that are queued by gating their Pods."""
