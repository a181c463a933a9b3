import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { takeFreePort } from "../../../src/environment/services/ports.ts";
import { sandboxWith } from "../../sandbox/fixtures.js";
import { openTestStore } from "../../support/tool-store.js";
import { ODD, provideServices } from "../services-fixtures.js";

const ANY = { version: "*" };

async function provide(services, kind = "bubblewrap") {
  const sandbox = await sandboxWith({ kind });
  return provideServices({ sandbox, store: openTestStore(sandbox) }, services);
}

test("MySQL keeps what a step committed before it was killed, and a step that runs again is fresh", async () => {
  const { lines, start, mounts } = (await provide({ mysql: ANY })).checkout();
  const add = (name) =>
    `mysql -uroot test -Ne "insert into steps values ('${name}'); select group_concat(name) from steps"`;
  const zone =
    "select convert_tz('2020-01-01 00:00', 'UTC', 'Asia/Tokyo'), @@collation_database, @@collation_server";
  const setup = `echo "$DATABASE_URL"; mysql -uroot -h ::1 test -Ne "create table steps (name text); ${zone}"`;
  expect(await lines(setup, { step: 0 })).toEqual([
    "mysql://root@127.0.0.1:3306/test",
    "2020-01-01 09:00:00\tutf8mb4_0900_ai_ci\tutf8mb4_0900_ai_ci",
  ]);
  const killed = await start(`${add("a")}; sleep 100`, { step: 1 });
  killed.stop();
  await killed.ended;
  await lines("true", { step: 2 });
  expect(await lines(add("b"), { step: 3 })).toEqual(["a,b"]);
  expect(readdirSync(join(mounts.home.source, ".coppice-services/mysql"))).toEqual(["0", "1", "3"]);
  expect(await lines(add("again"), { step: 1 })).toEqual(["again"]);
});

test.each(["bubblewrap", "none"])("MySQL's user, of any name, owns only its database (%s)", async (kind) => {
  const [port, database] = [await takeFreePort(), "a_`b'; --é"];
  const mysql = { ...ANY, port, user: ODD.slice(0, 22), password: ODD, database, rootPassword: `${ODD}!` };
  const script = `
    as() { MYSQL_PWD="$2" mysql --default-character-set=utf8mb4 -h 127.0.0.1 -P "$DB_PORT" -u "$1" -D "$DB" -Ne "$3" 2>&1; }
    as "$NAME" "$ODD" 'create table own (id int); show tables'
    as "$NAME" "$ODD" 'create database other' | grep -o 'ERROR 1044'
    as root "$ODD!" 'create database other; select current_user()'
    as root "" 'select 1' | grep -o 'ERROR 1045'`;
  const env = { ODD, NAME: mysql.user, DB: database, DB_PORT: String(port) };
  const { lines } = (await provide({ mysql }, kind)).checkout();
  expect(await lines(script, { env })).toEqual([
    "own",
    "ERROR 1044",
    expect.stringMatching(/^root@/),
    "ERROR 1045",
  ]);
});

test("a user that MySQL refuses is named as the cause", async () => {
  await expect(provide({ mysql: { ...ANY, user: "a".repeat(40) } })).rejects.toThrow(
    /needs mysql, but it does not start here .*too long for user name/,
  );
});

test("the installer's PostgreSQL and Redis work as the system's do", async () => {
  const { checkout, versions } = await provide({
    postgres: { version: "18", user: ODD, password: ODD },
    redis: { version: "8", password: ODD },
  });
  expect(versions).toEqual({
    postgres: expect.stringMatching(/^18\./),
    redis: expect.stringMatching(/^8\./),
  });
  const { lines } = checkout();
  await lines(`psql -c "create table notes as select 'a' < 'B'"; redis-cli set note kept`, { step: 0 });
  expect(await lines(`psql -Atc 'table notes' "$DATABASE_URL"; redis-cli get note`)).toEqual(["t", "kept"]);
});
