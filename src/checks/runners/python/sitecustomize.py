"""Every Python of the command loads this file, since enter.sh puts its folder on PYTHONPATH. Python 2 can read it."""
import os
import sys

folder = os.path.dirname(os.path.abspath(__file__))
sys.path[:] = [entry for entry in sys.path if entry != folder]
try:
    # No code of ours that runs later has the name of a file. A tool for coverage would count it as the project's.
    hooks = type(sys)("coppice_hooks")
    hooks.FOLDER = folder
    with open(os.path.join(folder, "hooks.py"), "rb") as source:
        exec(compile(source.read(), "<coppice hooks>", "exec"), hooks.__dict__)
    hooks.install(hooks)
except Exception:
    pass

# Only the first module of this name is loaded, so pass on to the project's or the system's. Python expects the
# ImportError if there is none.
del sys.modules["sitecustomize"]
import sitecustomize
