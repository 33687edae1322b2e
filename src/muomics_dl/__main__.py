"""``python -m muomics_dl`` is the ``muomics-dl`` command."""

from .cli import main

if __name__ == "__main__":
    raise SystemExit(main())
