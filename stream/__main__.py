"""`python -m stream` is the `polarity` command."""

from stream.cli.main import main

if __name__ == "__main__":
    main()
