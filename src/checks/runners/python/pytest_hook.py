"""A plug-in for pytest. hooks.py loads it, and gives it `hooks`."""
import os

TESTS_FAILED, NO_TESTS = 1, 5


def attach(module):
    consider_env = module.PytestPluginManager.consider_env

    # pytest calls this once it has its options, and before it loads any conftest.py.
    def consider_env_and_register(manager):
        run = hooks.start("pytest")
        if run:
            hooks.attempt(register, manager, run)
        return consider_env(manager)

    module.PytestPluginManager.consider_env = consider_env_and_register


def register(manager, run):
    import pytest

    # pytest asks for arguments by their names, so a fault is caught inside each hook and not by a decorator.
    attempt = hooks.attempt
    state = Session(run)

    class Plugin:
        @pytest.hookimpl(tryfirst=True)
        def pytest_configure(self, config):
            attempt(state.configure, config)

        # The process that hands out the tests runs none, and its workers need the options too.
        @pytest.hookimpl(optionalhook=True)
        def pytest_xdist_setupnodes(self):
            attempt(run.restore_environment)

        @pytest.hookimpl(tryfirst=True)
        def pytest_collection_modifyitems(self, items):
            if run.only is not None:
                attempt(state.narrow, items)

        @pytest.hookimpl(hookwrapper=True)
        def pytest_fixture_setup(self, fixturedef):
            outcome = yield
            attempt(state.note_fixture, fixturedef, outcome)

        @pytest.hookimpl(hookwrapper=True)
        def pytest_runtest_makereport(self, item, call):
            outcome = yield
            attempt(lambda: state.describe_test(outcome.get_result(), item, call))

        @pytest.hookimpl(hookwrapper=True)
        def pytest_make_collect_report(self, collector):
            outcome = yield
            attempt(lambda: state.describe_collector(outcome.get_result(), collector))

        def pytest_collectreport(self, report):
            attempt(state.add_collector, report)

        def pytest_runtest_logreport(self, report):
            attempt(state.add_phase, report)

        def pytest_keyboard_interrupt(self):
            state.was_interrupted = True

        @pytest.hookimpl(tryfirst=True)
        def pytest_sessionfinish(self, session):
            attempt(state.finish, session)

        @pytest.hookimpl(trylast=True)
        def pytest_unconfigure(self):
            attempt(run.restore_environment)

    def ignore(path):
        return attempt(state.is_unwanted, str(path)) or None

    if run.only is not None:
        if int(pytest.__version__.split(".")[0]) >= 7:
            Plugin.pytest_ignore_collect = lambda self, collection_path: ignore(collection_path)
        else:
            Plugin.pytest_ignore_collect = lambda self, path: ignore(path)
    manager.register(Plugin(), "coppice")


def get_path(node):
    return str(getattr(node, "path", None) or node.fspath)


def get_message(report):
    crash = getattr(report.longrepr, "reprcrash", None)
    if crash:
        return crash.message
    text = str(report.longrepr)
    # Without the traceback, whose marked lines say what went wrong.
    return "\n".join(line[4:] for line in text.splitlines() if line.startswith("E   ")) or text


class Session:
    def __init__(self, run):
        self.run = run
        self.running = {}
        self.shared_errors = []
        self.reported_failures = 0
        self.was_interrupted = False

    def configure(self, config):
        self.folder = str(getattr(config, "rootpath", None) or config.rootdir)
        # A worker of xdist sends its reports to the main process.
        self.is_worker = hasattr(config, "workerinput")
        if self.run.keep_going:
            config.option.maxfail = 0
            config.option.stepwise = False
            config.option.continue_on_collection_errors = True
        if self.run.only is not None:
            # pytest does not ask whether to ignore a file that the command names.
            paths = ((argument, str(argument).split("::")[0]) for argument in config.args)
            config.args[:] = [each for each, path in paths if not (os.path.isfile(path) and self.is_unwanted(path))]
            # A part of the tests cannot reach the coverage that is asked of all.
            coverage = config.pluginmanager.get_plugin("_cov")
            if coverage:
                coverage.options.cov_fail_under = 0

    def is_unwanted(self, path):
        # Before pytest 8, a package is collected by way of this file.
        if os.path.basename(path) == "__init__.py":
            path = os.path.dirname(path)
        file = self.run.from_root(path)
        return not (file in self.run.only or self.run.has_wanted_file_in(file))

    def narrow(self, items):
        items[:] = [item for item in items if self.run.from_root(get_path(item)) in self.run.only]

    def note_fixture(self, fixture, outcome):
        if outcome.excinfo and fixture.scope in ("module", "class"):
            self.shared_errors.append(outcome.excinfo[1])

    # xdist sends the attributes of a report along with it.
    def describe_test(self, report, item, call):
        path = get_path(item)
        file = self.run.from_root(path)
        declared_in, line = item.location[:2]
        is_declared_here = self.run.from_root(os.path.join(self.folder, declared_in)) == file
        error = call.excinfo and call.excinfo.value
        report.coppice = {
            "file": file,
            "line": line + 1 if is_declared_here and line is not None else None,
            "inline": hasattr(item, "dtest") and path.endswith(".py"),
            "is_shared": call.when == "setup" and any(error is each for each in self.shared_errors),
        }

    def describe_collector(self, report, collector):
        path = get_path(collector)
        # A folder fails when its conftest.py does. That is no result, so it keeps its exit code.
        if report.failed and os.path.isfile(path):
            report.coppice = {"file": self.run.from_root(path)}

    def add_collector(self, report):
        if report.failed and not self.is_worker:
            self.run.add_failed_file(report.coppice["file"], get_message(report))
            self.reported_failures += 1

    def add_phase(self, report):
        if self.is_worker:
            return
        path, _, name = report.nodeid.partition("::")
        # There is none for the test during which a worker crashed.
        facts = getattr(report, "coppice", None) or {"file": self.run.from_root(os.path.join(self.folder, path))}
        key = (report.nodeid, getattr(report, "worker_id", None))
        if report.when == "setup" or key not in self.running:
            self.running[key] = {"status": "skipped", "failures": 0}
        test = self.running[key]
        is_subtest = hasattr(report, "context")
        if report.failed:
            test["failures"] += 1
            if test["status"] != "failed":
                test.update(status="failed", message=get_message(report), is_shared=facts.get("is_shared"))
        elif report.when == "call" and report.passed and not is_subtest and test["status"] != "failed":
            test["status"] = "skipped" if hasattr(report, "wasxfail") else "passed"
        if report.when in ("setup", "call"):
            return
        del self.running[key]
        if test.get("is_shared"):
            self.run.add_failed_file(facts["file"], test["message"])
        else:
            more = {"line": facts.get("line"), "inline": facts.get("inline")}
            self.run.add(facts["file"], name or os.path.basename(path), test["status"], test.get("message"), **more)
        self.reported_failures += test["failures"]

    def finish(self, session):
        if self.is_worker or self.was_interrupted:
            return
        # A plug-in that fails the run for a reason of its own, as pytest-cov does, adds to `testsfailed`.
        is_explained = 0 < session.testsfailed <= self.reported_failures
        if self.run.keep_going and session.exitstatus == TESTS_FAILED and is_explained:
            session.exitstatus = 0
        if self.run.only is not None and session.exitstatus == NO_TESTS:
            session.exitstatus = 0
