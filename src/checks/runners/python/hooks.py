"""What the hooks of pytest and unittest share: their loading, the options, and the report. See ../../collect.ts."""
import os
import sys

MAX_MESSAGE_LENGTH = 4000
VARIABLES = {name: os.environ.get(name, "") for name in ("COPPICE_REPORT", "COPPICE_ROOT", "COPPICE_HOOKS")}
REPORT, ROOT, HOOKS = VARIABLES["COPPICE_REPORT"], VARIABLES["COPPICE_ROOT"], VARIABLES["COPPICE_HOOKS"]
# Our entry of PYTHONPATH where it had none. So `PYTHONPATH=src:$PYTHONPATH` would have ended in an empty entry, which
# means the working directory, and projects rely on that without knowing.
IN_PLACE_OF_EMPTY = FOLDER + "/"
HOOK_BY_MODULE = {"_pytest.config": "pytest_hook", "unittest": "unittest_hook"}


def install(hooks):
    entries = [entry for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry != FOLDER]
    if IN_PLACE_OF_EMPTY in entries and len(entries) > 1 and os.getcwd() not in sys.path:
        before = entries[: entries.index(IN_PLACE_OF_EMPTY)]
        sys.path.insert(len({os.path.abspath(entry) for entry in before}), os.getcwd())
    if not REPORT or sys.version_info < (3, 6):
        return

    def attach(module):
        name = HOOK_BY_MODULE[module.__name__]
        hook = {"__name__": "coppice_" + name, "hooks": hooks}
        with open(os.path.join(FOLDER, name + ".py"), "rb") as source:
            exec(compile(source.read(), "<coppice %s>" % name, "exec"), hook)
        hook["attach"](module)

    sys.meta_path.insert(0, AfterImport(attach))
    for name in HOOK_BY_MODULE:
        if name in sys.modules:
            attempt(attach, sys.modules[name])


class AfterImport:
    """Calls `attach` when a runner has been imported, so that other programs pay nothing."""

    def __init__(self, attach):
        self.attach = attach

    def find_spec(self, name, path=None, target=None):
        return attempt(self.wrap_loader, name, path) if name in HOOK_BY_MODULE else None

    def wrap_loader(self, name, path):
        others = sys.meta_path[sys.meta_path.index(self) + 1 :]
        spec = next(filter(None, (each.find_spec(name, path) for each in others if hasattr(each, "find_spec"))))
        execute = spec.loader.exec_module

        def exec_module(module):
            execute(module)
            if module.__name__ == name:
                attempt(self.attach, module)

        spec.loader.exec_module = exec_module
        return spec


def attempt(action, *arguments, **named):
    """A fault in a hook must not change what the runner does."""
    try:
        return action(*arguments, **named)
    except Exception:
        return None


def without_ours(name, value):
    if name == "NODE_OPTIONS":
        option = '--require "%s/preload.cjs"' % HOOKS
        return value.replace(" " + option, "").replace(option, "")
    entries = ("" if entry == IN_PLACE_OF_EMPTY else entry for entry in value.split(os.pathsep))
    return os.pathsep.join(entry for entry in entries if not entry.startswith(HOOKS))


def start(runner):
    """Gives no run if another has begun in this process: then a test has started this one."""
    return attempt(Run, runner) if "COPPICE_REPORT" in os.environ else None


class Run:
    def __init__(self, runner):
        import json

        with open(os.path.join(REPORT, "options.json"), encoding="utf-8") as file:
            options = json.load(file)
        self.keep_going = bool(options.get("keepGoing"))
        self.only = {test["file"] for test in options["only"]} if "only" in options else None
        # Tests replace these functions, and fake the file system.
        self.dumps, self.write, self.paths = json.dumps, os.write, {}
        self.descriptor = os.open(os.path.join(REPORT, "results.jsonl"), os.O_WRONLY | os.O_APPEND)
        self.failed_files = set()
        self.append({"runner": runner})
        self.removed = {}
        for name, value in list(os.environ.items()):
            if name in VARIABLES or HOOKS in value:
                rest = "" if name in VARIABLES else without_ours(name, value)
                self.removed[name] = (value, rest)
                if rest:
                    os.environ[name] = rest
                else:
                    del os.environ[name]

    def restore_environment(self):
        """For what the program starts next, which is no part of a test."""
        for name, (value, rest) in self.removed.items():
            if os.environ.get(name, "") == rest:
                os.environ[name] = value
            elif name == "PYTHONPATH":
                os.environ[name] = FOLDER + os.pathsep + os.environ.get(name, "")
        self.removed = {}

    def from_root(self, path):
        if path not in self.paths:
            self.paths[path] = os.path.relpath(os.path.realpath(str(path)), ROOT) if path else ""
        return self.paths[path]

    def has_wanted_file_in(self, folder):
        return folder == "." or any(file.startswith(folder + "/") for file in self.only)

    def append(self, line):
        self.write(self.descriptor, (self.dumps(line) + "\n").encode())

    def add(self, file, name, status, message=None, **more):
        if message:
            # The cut is at the end of a line, so that it leaves no part of a secret that could not be recognised.
            end = message.find("\n", MAX_MESSAGE_LENGTH)
            more["message"] = message if end < 0 else message[:end]
        self.append(dict({key: value for key, value in more.items() if value}, file=file, name=name, status=status))

    def add_failed_file(self, file, message):
        if file not in self.failed_files:
            self.add(file, "", "failed", message)
            self.failed_files.add(file)
