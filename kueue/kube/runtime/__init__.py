"""This package has what a controller process needs to run: work queues, leader election, Events and logging."""
