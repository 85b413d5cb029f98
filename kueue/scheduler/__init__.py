"""The scheduler: facts go in, decisions come out, and time is an argument. Start at `engine`."""
