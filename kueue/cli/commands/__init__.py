"""This package has the commands, except `doctor`. `main.COMMANDS` says where each one is."""
