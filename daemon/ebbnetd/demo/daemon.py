"""The `ebbnet` command, as a child of the demo."""

from ebbnetd.children import end_with_parent
from ebbnetd.cli import main

if __name__ == "__main__":
    end_with_parent()
    main()
