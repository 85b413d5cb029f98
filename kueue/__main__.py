"""This module makes `python -m kueue` run the command line."""

from kueue.cli.main import main

if __name__ == "__main__":
    main()
