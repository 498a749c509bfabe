"""`python -m unshortcut`, which is also how `torchrun -m` and `accelerate launch -m` start it."""

from unshortcut.cli.main import main

if __name__ == "__main__":
    main()
