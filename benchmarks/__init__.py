"""surefit timed beside its peers. Run `make bench`, or `make bench ROWS="K1 K2"`."""

from benchmarks import instructions

instructions.choose()
