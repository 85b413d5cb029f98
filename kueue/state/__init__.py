"""The live picture: objects become the scheduler's facts, and its figures become statuses."""
