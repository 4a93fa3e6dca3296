"""The `shoptalk` command, from a checkout."""

from solution.cli import main

if __name__ == "__main__":
    main()
