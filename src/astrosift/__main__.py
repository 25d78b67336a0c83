"""Run the command as ``python -m astrosift``."""

from ._cli.main import main

if __name__ == "__main__":
    raise SystemExit(main())
