"""The reconcilers: each reads the picture, asks the rules for the next write, and sends it."""
