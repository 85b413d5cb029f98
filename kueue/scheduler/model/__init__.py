"""This package defines the plain values that go into the engine and come out of it."""
