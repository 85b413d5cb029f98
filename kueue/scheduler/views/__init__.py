"""This package lets callers read the engine, and try things on a copy of it, without touching its records."""
