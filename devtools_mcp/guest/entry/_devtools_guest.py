"""Makes the folder above importable in a project's interpreter, under a name that no project uses.

As a script, `python _devtools_guest.py MODULE` runs that module's `main()`.
"""

import os
import sys

__path__ = [os.path.dirname(os.path.dirname(os.path.abspath(__file__)))]

if __name__ == "__main__":
    import importlib

    # Move this folder to the end of the path. There it shadows nothing, and xdist's workers still inherit it.
    entry = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [folder for folder in sys.path if folder != entry]
    sys.path.append(entry)
    module = sys.argv.pop(1)
    importlib.import_module(f"_devtools_guest.{module}").main()
