"""This package runs the scheduler, writes its decisions safely, and reports why jobs are still waiting."""
