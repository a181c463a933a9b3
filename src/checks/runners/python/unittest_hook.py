"""Listens to unittest, and to the runners that are built on it, such as Django's. hooks.py gives it `hooks`."""
import os
import sys

NO_TESTS = 5
# The run in progress, unless there is none or its tests have begun. What a test starts is left alone.
waiting = None


def attach(module):
    global unittest
    unittest = module
    wrap(unittest.TestProgram, "__init__", run_program)
    wrap(unittest.TestLoader, "loadTestsFromName", load_by_name)
    wrap(unittest.TextTestRunner, "run", run_runner)
    wrap(unittest.BaseTestSuite, "__call__", run_suite)


def wrap(owner, name, wrapper):
    import functools

    original = getattr(owner, name)

    @functools.wraps(original)
    def method(*arguments, **named):
        return wrapper(original, *arguments, **named)

    setattr(owner, name, method)


class Started:
    """Gives the run. It begins with the first of the program, the runner and the suite that is called."""

    def __enter__(self):
        global waiting
        self.run = hooks.start("unittest")
        if self.run:
            self.run.forgave = False
            waiting = self.run
        return waiting

    def __exit__(self, *error):
        global waiting
        if self.run:
            waiting = None
            hooks.attempt(self.run.restore_environment)


def run_program(original, *arguments, **named):
    with Started() as run:
        try:
            return original(*arguments, **named)
        except SystemExit as ending:
            if run and ending.code == NO_TESTS and (run.only is not None or run.forgave):
                ending.code = 0
            raise


def load_by_name(original, loader, name, module=None):
    run = waiting
    if not run or module:
        return original(loader, name, module)
    try:
        suite = original(loader, name, module)
    except unittest.SkipTest:
        raise
    except Exception as error:
        # Here unittest catches only an ImportError, and any other error ends the run.
        if not run.keep_going and run.only is None:
            hooks.attempt(add_failed_module, run, name, describe_error(error))
            raise
        suite = unittest.loader._make_failed_import_test(name, loader.suiteClass)[0]
    # By itself, it remembers only the last part of the name.
    for test in getattr(suite, "_tests", ()):
        if is_failed_import(test):
            test.coppice_module = name
    return suite


def run_runner(original, *arguments, **named):
    with Started() as run:
        result = original(*arguments, **named)
        if run and run.keep_going:
            hooks.attempt(forgive, run, result)
        return result


def forgive(run, result):
    """The summary is printed by now, and every caller takes its exit code from these lists."""
    lists = (result.failures, result.errors, result.unexpectedSuccesses)
    if 0 < sum(map(len, lists)) <= run.listener.reported_failures:
        run.forgave = True
        for each in lists:
            del each[:]


def run_suite(original, suite, *arguments, **named):
    global waiting
    if not waiting and "COPPICE_REPORT" not in os.environ:
        return original(suite, *arguments, **named)
    with Started() as run:
        if run:
            hooks.attempt(prepare, run, suite, *arguments, **named)
        waiting = None
        try:
            return original(suite, *arguments, **named)
        finally:
            waiting = run


def prepare(run, suite, result):
    if not hasattr(result, "coppice_listener"):
        result.coppice_listener = Listener(run, result)
    run.listener = result.coppice_listener
    run.listener.run = run
    if run.keep_going:
        result.failfast = suite.failfast = False
    if run.only is not None:
        narrow(run, suite)


def narrow(run, suite):
    def is_wanted(test):
        if isinstance(test, unittest.BaseTestSuite):
            narrow(run, test)
            return True
        file = run.from_root(find_file(test))
        is_package = is_failed_import(test) and os.path.basename(file) == "__init__.py"
        return file in run.only or (is_package and run.has_wanted_file_in(os.path.dirname(file)))

    wanted = [test for test in suite if is_wanted(test)]
    if suite._tests:
        suite._tests[:] = wanted


def is_failed_import(test):
    return type(test).__name__ == "_FailedTest"


def get_failed_module(test):
    return getattr(test, "coppice_module", test._testMethodName)


def find_module(name):
    """The file for a dotted name, which may go on with a class and a method. It need not be importable."""
    parts = name.split(".")
    if parts[0] == "__main__":
        return sys.modules["__main__"].__file__
    ends = [os.path.join(*parts, "__init__.py")] + [os.path.join(*parts[:n]) + ".py" for n in range(len(parts), 0, -1)]
    paths = (os.path.join(folder, end) for end in ends for folder in sys.path)
    return next(filter(os.path.isfile, paths), "")


def find_file(test):
    if is_failed_import(test):
        return find_module(get_failed_module(test))
    if hasattr(test, "_dt_test"):
        return test._dt_test.filename
    return getattr(sys.modules.get(getattr(test, "_testFunc", type(test)).__module__), "__file__", "")


def find_line(test, path):
    import inspect

    if hasattr(test, "_dt_test"):
        return test._dt_test.lineno + 1
    code = inspect.unwrap(getattr(type(test), test._testMethodName)).__code__
    return code.co_firstlineno if os.path.abspath(code.co_filename) == os.path.abspath(path) else None


def describe_error(error):
    import traceback

    return "".join(traceback.format_exception_only(type(error), error)).strip()


def add_failed_module(run, name, message):
    path = find_module(name)
    if path:
        run.add_failed_file(run.from_root(path), message)
    else:
        run.add("", name, "failed", message)


class Listener:
    """Sees each call of the runner's own result, which goes on printing as before."""

    def __init__(self, run, result):
        self.run = run
        self.test = None
        self.reported_failures = 0
        listeners = {
            "startTest": self.start,
            "stopTest": self.stop,
            "addSuccess": self.succeed,
            "addError": self.fail,
            "addFailure": self.fail,
            "addUnexpectedSuccess": self.fail,
            "addSubTest": lambda test, _, error: self.fail(test, error) if error else self.succeed(test),
            "addExpectedFailure": lambda test, _: self.expect_failure(),
        }
        for name, listener in listeners.items():
            if hasattr(result, name):
                setattr(result, name, self.follow(getattr(result, name), listener))

    def follow(self, original, listener):
        def method(*arguments, **named):
            hooks.attempt(listener, *arguments)
            return original(*arguments, **named)

        return method

    def start(self, test):
        self.test, self.status, self.message, self.failures = test, "skipped", None, 0

    def succeed(self, test):
        if not self.failures:
            self.status = "passed"

    def expect_failure(self):
        if not self.failures:
            self.status = "skipped"

    def fail(self, test, error=None):
        message = describe_error(error[1]) if error else "It passed, but is marked as an expected failure."
        if type(test).__name__ == "_ErrorHolder":
            # Its description is like `setUpClass (tests.test_sum.Sum)`.
            add_failed_module(self.run, test.description.partition("(")[2].rstrip(")"), message)
            self.reported_failures += 1
        elif self.test is not None:
            self.status, self.message = "failed", self.message or message
            self.failures += 1

    def stop(self, test):
        # Python 3.12.1 does not start a test that it skips.
        if self.test is None:
            self.start(test)
        self.test = None
        if is_failed_import(test):
            add_failed_module(self.run, get_failed_module(test), self.message)
        elif type(test).__name__ != "ModuleSkipped":
            path = find_file(test)
            is_doc_test = hasattr(test, "_dt_test")
            name, prefix = test.id(), type(test).__module__ + "."
            self.run.add(
                self.run.from_root(path),
                name[len(prefix) :] if name.startswith(prefix) else name,
                self.status,
                self.message,
                line=hooks.attempt(find_line, test, path),
                inline=is_doc_test and path.endswith(".py"),
            )
        self.reported_failures += self.failures
