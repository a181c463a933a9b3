// Lets Maven go on to its next module after failed tests. The results come from its JUnit XML: see ../junit.ts.
const { stripVTControlCharacters } = require("node:util");
const { append, options } = require("./report.cjs");
const { run, wrap } = require("./wrap.cjs");

/** The command has made its own choice, or keeps the log from us. */
const LEAVE_ALONE = /^(-l|--log-file)|maven\.test\.failure\.ignore|testFailureIgnore/;
/** A module's total. The line of each class goes on with its time. */
const TOTAL = /Tests run: \d+, Failures: (\d+), Errors: (\d+), Skipped: \d+(, Flakes: \d+)?$/;
/** Before version 3, Surefire lets these pass along with failed tests. */
const CRASH = /The forked VM terminated|SurefireBooterForkException|There was a timeout.* in the fork/;

void wrap("mvn", async (args) => {
  if (!options.keepGoing || args.some((word) => LEAVE_ALONE.test(word))) return undefined;
  return async () => {
    let [failures, hasCrashed] = [0, false];
    const code = await run(["mvn", "-Dmaven.test.failure.ignore=true", ...args], (raw) => {
      process.stdout.write(raw);
      const line = stripVTControlCharacters(raw).trimEnd();
      const [, failed = 0, errors = 0] = TOTAL.exec(line) ?? [];
      failures += Number(failed) + Number(errors);
      hasCrashed ||= CRASH.test(line);
    });
    const line = { runner: "junit", forgiven: failures };
    if (failures > 0) append(line);
    return code || Number(hasCrashed);
  };
});
