"""Explanations, forecasts and plans: what the engine says when it is asked, or played forward on a copy. No I/O."""
