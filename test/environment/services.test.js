import { execFileSync } from "node:child_process";
import { cpSync, existsSync, readdirSync, readFileSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { provideEnvironment } from "../../src/environment/provide.ts";
import { describeServices } from "../../src/environment/services/describe.ts";
import { KINDS } from "../../src/environment/services/kinds.ts";
import { movePort, PortInUseError, takeFreePort } from "../../src/environment/services/ports.ts";
import { prepareServices } from "../../src/environment/services/prepare.ts";
import { ensureTemplate } from "../../src/environment/services/template.ts";
import { folder, sandboxWith, serve, shell } from "../sandbox/fixtures.js";
import { openTestStore } from "../support/tool-store.js";
import { ODD, provideServices } from "./services-fixtures.js";
import { NEVER } from "./tool-fixtures.js";

const ANY = { version: "*" };

async function provide(services, { runsAlone, ...settings } = {}) {
  const sandbox = await sandboxWith(settings);
  return provideServices({ sandbox, store: openTestStore(sandbox), runsAlone }, services);
}

const isRunning = (pid) => {
  try {
    return !/\) [ZX] /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
};

describe("in the sandbox", () => {
  test("two launches at once have the same ports and different data, and the usual clients find them", async () => {
    const { checkout } = await provide({ postgres: ANY, redis: ANY });
    const script = `
      psql -qc "create table notes as select '$NAME' as name"; redis-cli rpush names "$NAME" >/dev/null
      echo "$DATABASE_URL $REDIS_URL"; read -r go
      psql -Atc 'table notes' "$DATABASE_URL"; psql -h ::1 -Atc 'table notes'; redis-cli -h ::1 lrange names 0 -1`;
    const names = ["one", "two"];
    const both = await Promise.all(names.map((NAME) => checkout().start(script, { env: { NAME } })));
    for (const [index, running] of both.entries()) {
      expect(running.first).toBe("postgresql://postgres@127.0.0.1:5432/postgres redis://127.0.0.1:6379");
      const rest = running.stdout.toArray();
      running.stdin.end("go\n");
      expect((await rest).join("")).toBe(`${names[index]}\n`.repeat(3));
      expect((await running.ended).ending).toEqual({ kind: "exit", code: 0 });
    }
  });

  test("a step starts from the data of the step before, even in a copy of the home and after a kill", async () => {
    const { checkout } = await provide({ postgres: ANY, redis: ANY });
    const add = (name) => `
      rows=$(psql -qAt -c "insert into steps (name) values ('${name}')" -c "select string_agg(name, ',' order by id) from steps")
      redis-cli rpush steps ${name} >/dev/null; echo "$rows $(redis-cli lrange steps 0 -1 | paste -sd,)"`;
    const first = checkout();
    await first.lines(`psql -qc 'create table steps (id serial, name text)'; ${add("setup")}`, { step: 0 });
    const { mounts, lines, start } = checkout();
    const home = mounts.home.source;
    cpSync(first.mounts.home.source, home, { recursive: true });
    const listSteps = () => readdirSync(join(home, ".coppice-services/postgres"));

    // The sequence has not skipped ahead, as it does after a kill.
    expect(await lines(`${add("a")}; psql -Atc 'select max(id) from steps'`, { step: 1 })).toEqual([
      "setup,a setup,a",
      "2",
    ]);
    await lines("true", { step: 2 });
    const killed = await start(`${add("b")}; sleep 100`, { step: 3 });
    killed.stop();
    await killed.ended;
    expect(await lines(add("c"), { step: 5 })).toEqual(["setup,a,b,c setup,a,b,c"]);
    expect(listSteps()).toEqual(["0", "1", "3", "5"]);

    expect(await lines(add("again"), { step: 1 })).toEqual(["setup,again setup,again"]);
    expect(await lines(add("d"), { step: 5 })).toEqual(["setup,a,b,d setup,a,b,d"]);
    expect(listSteps()).toEqual(["0", "1", "3", "5"]);
    const sizes = execFileSync("du", ["-sk", "0", "1"], { cwd: join(home, ".coppice-services/postgres") });
    const [whole, added] = String(sizes).match(/^\d+/gm).map(Number);
    expect(added).toBeLessThan(whole / 5);

    expect(await first.lines(add("a"), { step: 1 })).toEqual(["setup,a setup,a"]);
    await first.lines("true", { step: 0 });
    expect(await first.lines("redis-cli dbsize", { step: 2 })).toEqual(["0"]);

    const other = await provide({
      postgres: { ...ANY, password: "new" },
      redis: { ...ANY, password: "new" },
    });
    const look = `psql -Atc "select to_regclass('steps') is null"; redis-cli dbsize`;
    expect(await other.checkout(mounts).lines(look, { step: 2 })).toEqual(["t", "0"]);
  });

  test("a workflow's user, password, database and port may be any text, and add no variable", async () => {
    const { checkout } = await provide({
      postgres: { ...ANY, port: 15432, user: ODD, password: ODD },
      redis: { ...ANY, port: 16379, password: ODD },
    });
    const script = `
      echo "[$PGHOST$DATABASE_URL$REDIS_URL$COPPICE_SERVICES]"
      export PGHOST=localhost PGPORT=15432 PGUSER="$ODD"
      PGPASSWORD="$ODD" psql -At -c "select json_build_array(current_user, current_database(), current_setting('is_superuser'),
        current_setting('server_encoding'), to_regrole('postgres'), 'a' < 'B')"
      PGPASSWORD=wrong psql -c '' 2>&1 | grep -o -m1 'password authentication failed'
      REDISCLI_AUTH="$ODD" redis-cli -p 16379 ping; redis-cli -p 16379 ping | grep -o NOAUTH`;
    const [variables, facts, ...rest] = await checkout().lines(script, { env: { ODD } });
    expect(variables).toBe("[]");
    expect(JSON.parse(facts)).toEqual([ODD, ODD, "on", "UTF8", null, true]);
    expect(rest).toEqual(["password authentication failed", "PONG", "NOAUTH"]);
  });

  test("the command keeps its input, output, variables and exit code", async () => {
    const { checkout } = await provide({ redis: { ...ANY, user: "app", password: ODD, database: "2" } });
    const env = { NODE_OPTIONS: "--require ./missing.js", REDIS_HOST: "mine" };
    const script = `cat; echo "$NODE_OPTIONS $REDIS_HOST"; trap '' TERM; kill 0
      redis-cli --no-auth-warning -u "$REDIS_URL" client info | grep -oE ' (db|user)=\\w+'; exit 7`;
    const { ending, log } = await checkout().run(script, { env, input: "input\n" });
    expect(log).toBe("input\n--require ./missing.js mine\n db=2\n user=app\n");
    expect(ending).toEqual({ kind: "exit", code: 7 });
  });

  test("a service takes its port from one of the worker's that the operator allows", async () => {
    const { port } = await serve();
    const { checkout } = await provide({ redis: { ...ANY, port } }, { allow: [`localhost:${port}`] });
    expect(await checkout().lines(`redis-cli -p ${port} ping`, { network: true })).toEqual(["PONG"]);
  });

  test("a server that can never start is missing, before any command is blamed", async () => {
    const services = { redis: { ...ANY, port: 1 } };
    await expect(provide(services)).rejects.toThrow(
      /^This project needs redis, but it does not start here \(.*Permission denied\)\. Give it/,
    );
    const sandbox = await sandboxWith();
    const optional = await provideEnvironment(
      { sandbox, store: openTestStore(sandbox) },
      { services },
      NEVER,
    );
    expect(optional.substitutes).toMatchObject([
      { name: "redis", reason: expect.stringContaining("does not start") },
    ]);
    expect((await sandbox.run(shell("echo ran", { environment: optional }))).log).toBe("ran\n");
  });

  test("a server that does not start this time ends the launch with its log and the cause", async () => {
    const { checkout } = await provide({ redis: ANY });
    const { ending, stdout, log } = await checkout().run("echo ran", { ports: { 6379: folder() } });
    expect({ ending, stdout }).toEqual({ ending: { kind: "exit", code: 125 }, stdout: "" });
    expect(log).toContain("Redis is starting");
    expect(log.trim().split("\n").at(-1)).toMatch(/^Coppice could not start Redis, .*already in use/);
  });
});

describe("with no sandbox", () => {
  test("launches take free ports, and leave no process and no shared memory when they are killed", async () => {
    const [port, redisPort] = [await takeFreePort(), await takeFreePort()];
    const services = { postgres: { ...ANY, port, user: "app" }, redis: { ...ANY, port: redisPort } };
    const { checkout } = await provide(services, { kind: "none" });
    const env = { DB: `postgres://app@localhost:${port}/app`, CACHE_PORT: String(redisPort) };
    const script = `
      psql "$DB" -c 'select count(*) from (select generate_series(1, 1e11::bigint)) as busy' &
      until psql "$DB" -Atc "select query from pg_stat_activity where pid <> pg_backend_pid()" | grep -q busy; do :; done
      psql "$DB" -Atc "select json_build_object('port', inet_server_port(),
        'file', pg_read_file('postmaster.pid'),
        'pids', array(select pid from pg_stat_activity) || $(redis-cli -p "$CACHE_PORT" info | sed -n 's/^process_id://p'))"
      sleep 100`;
    const both = await Promise.all([1, 2].map(() => checkout().start(script, { env })));
    const seen = both.map(({ first }) => JSON.parse(first));
    expect(new Set([port, ...seen.map((one) => one.port)]).size).toBe(3);

    const pids = seen.flatMap((one) => [one.file.split("\n")[0], ...one.pids]);
    const segments = seen.map(({ file }) => file.split("\n")[6].trim().split(/\s+/)[1]);
    const listSegments = () =>
      readFileSync("/proc/sysvipc/shm", "utf8")
        .split("\n")
        .map((line) => line.trim().split(/\s+/)[1])
        .filter((id) => segments.includes(id));
    expect(listSegments()).toHaveLength(2);
    for (const running of both) running.stop();
    await Promise.all(both.map(({ ended }) => ended));
    await expect.poll(() => [...pids.filter(isRunning), ...listSegments()], { timeout: 20_000 }).toEqual([]);
  });

  test("a launch that runs alone takes the wanted port, and none runs while another program has it", async () => {
    const port = await takeFreePort();
    const services = { redis: { ...ANY, port } };
    const { run } = (await provide(services, { kind: "none", runsAlone: true })).checkout();
    const script = `redis-cli -p "$(cat port)" ping; kill -PIPE $$`;
    expect(await run(`cat > port; ${script}`, { input: String(port) })).toMatchObject({
      stdout: "PONG\n",
      ending: { kind: "killed", signal: "SIGPIPE" },
    });

    await serve(undefined, { host: "127.0.0.1", port });
    await expect(run(script)).rejects.toThrow(`expect Redis on port ${port}, where another program`);
    await expect(provide(services, { kind: "none" })).rejects.toThrow(PortInUseError);
  });

  test("checkouts that have the user's own HOME and TMPDIR keep their data apart, and write to neither", async () => {
    const services = { redis: { ...ANY, port: await takeFreePort() } };
    const { checkout } = await provide(services, { kind: "none" });
    const own = folder();
    const env = { HOME: own, TMPDIR: own };
    const count = 'redis-cli -p "$COPPICE_REDIS_PORT" incr count; echo "$HOME $TMPDIR"';
    for (const step of [0, 1])
      expect(await checkout().lines(count, { env, step })).toEqual(["1", `${own} ${own}`]);
    expect(readdirSync(own)).toEqual([]);
  });

  test("the port is replaced wherever a variable or the command names it", () => {
    const env = {
      URL: "postgres://u:5432@localhost:5432/db5432",
      IMPLIED: "postgresql+psycopg://u:p@127.0.0.1/db",
      JDBC: "jdbc:postgresql://[::1]:5432/db",
      DSN: "host=localhost port=5432",
      DB_PORT: "5432",
      SEED: "5432",
      OTHERS: "http://localhost:54321 postgres://db.example:5432 redis://localhost",
    };
    const command = ["sh", "-c", "DB_PORT='5432' npm test && psql -p 5432"];
    expect(movePort({ env, command }, KINDS.postgres, 5432, 40000)).toEqual({
      command: ["sh", "-c", "DB_PORT='40000' npm test && psql -p 40000"],
      env: {
        ...env,
        URL: "postgres://u:5432@localhost:40000/db5432",
        IMPLIED: "postgresql+psycopg://u:p@127.0.0.1:40000/db",
        JDBC: "jdbc:postgresql://[::1]:40000/db",
        DSN: "host=localhost port=40000",
        DB_PORT: "40000",
        PGPORT: "40000",
      },
    });
  });
});

test("a template is made once, appears only when it is whole, and outlasts what a crash left", async () => {
  const sandbox = await sandboxWith();
  const parent = folder({ "unfinished-crashed/data/half": "" });
  utimesSync(join(parent, "unfinished-crashed"), 0, 0);
  const server = { version: "1", path: [], folders: [], env: {} };
  const ensure = (script) => ensureTemplate({ folder: join(parent, "one"), script, server }, sandbox);

  await expect(ensure("mkdir data; echo no room; false")).rejects.toThrow(
    "it cannot create its first database here (no room)",
  );
  expect(readdirSync(parent)).toEqual([]);
  await Promise.all([ensure("mkdir data"), ensure("false")]);
  expect(existsSync(join(parent, "one/data"))).toBe(true);
});

test("with no services, a launch stays as it is, and the agent is told nothing", async () => {
  const launch = shell("true");
  expect(await (await prepareServices({ services: [] }))(launch)).toBe(launch);
  expect(describeServices({}, true)).toEqual([]);
});

test("the agent is told how to reach each service", () => {
  const services = { postgres: { ...ANY, user: "app", password: "a\nb" }, mysql: ANY };
  expect(describeServices(services, true).slice(1, -1)).toEqual([
    "- PostgreSQL is running at postgresql://app:a%0Ab@127.0.0.1:5432/app, and logs to $TMPDIR/postgres.log.",
    "- MySQL is running at mysql://root@127.0.0.1:3306/test, and logs to $TMPDIR/mysql.log.",
  ]);
  expect(describeServices(services, false)[1]).toContain("127.0.0.1:$COPPICE_POSTGRES_PORT/app");
});
