"""The `shoptalk` command, from a checkout."""

from solution.cli.app import main

if __name__ == "__main__":
    main()
