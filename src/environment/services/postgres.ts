import type { Host, Login, ServiceKind } from "./contract.ts";

const NOBODY = "65534";
const BUILT_IN_DATABASES = ["postgres", "template0", "template1"];

/**
 * PostgreSQL refuses to run as root. So it runs as `nobody`, with root's right to open files, since its programs and its
 * data often lie in root's private folders. Unlike a user namespace, this works in a container with default rights.
 */
const AS_NOBODY = [
  `chown -R ${NOBODY} . && exec setpriv --reuid ${NOBODY} --regid ${NOBODY} --clear-groups`,
  `--securebits +no_setuid_fixup --inh-caps +dac_override --ambient-caps +dac_override "$@"`,
].join(" ");

/** A killed server leaves a System V segment behind, unless that is marked to go with its last user. */
const RELEASE_SHARED_MEMORY = `set -- $(sed -n 7p postmaster.pid); ipcrm -m "$2" || true`;

const getMajor = ({ version }: Host) => Number.parseInt(version, 10);

/** For a name in `U&"…"` or a text in `U&'…'`. Every character becomes its number. */
const escape = (text: string) =>
  text.replaceAll(/./gsu, (one) => `\\+${(one.codePointAt(0) ?? 0).toString(16).padStart(6, "0")}`);

function buildStatements({ user, password, database }: Login, host: Host): string[] {
  const strategy = getMajor(host) >= 15 ? " STRATEGY FILE_COPY" : "";
  const statements = [];
  // As in the official image, the user takes the place of `postgres`. ALTER ROLE cannot rename the session's own role.
  if (user !== "postgres")
    statements.push(`UPDATE pg_authid SET rolname = U&'${escape(user)}' WHERE rolname = 'postgres'`);
  if (password) statements.push(`ALTER ROLE CURRENT_USER PASSWORD U&'${escape(password)}'`);
  if (!BUILT_IN_DATABASES.includes(database))
    statements.push(`CREATE DATABASE U&"${escape(database)}"${strategy}`);
  return statements;
}

export const postgres: ServiceKind = {
  title: "PostgreSQL",
  schemes: ["postgresql", "postgres"],
  defaultPort: 5432,
  portVariable: "PGPORT",

  getLogin: ({ user, password = "", database }) => ({
    user: user || "postgres",
    password,
    database: database || user || "postgres",
  }),

  getVariables: ({ port, user, password, database }, url) => ({
    PGHOST: "127.0.0.1",
    PGPORT: String(port),
    PGUSER: user,
    PGDATABASE: database,
    ...(password && { PGPASSWORD: password }),
    DATABASE_URL: url,
  }),

  // The official image sorts text by en_US. Where the system lacks that locale, ICU's order is the nearest.
  getTemplateScript: (host) => `
    run() { ${host.isRoot ? `(${AS_NOBODY})` : `"$@"`}; }
    init() {
      run initdb -D data -U postgres -A trust -E UTF8 --lc-messages=C ${getMajor(host) >= 11 ? "--wal-segsize=1" : ""} "$@"
    }
    export TZ=UTC
    init --locale=en_US.UTF-8 || init --locale="$LANG" --locale-provider=icu --icu-locale=en-US || init --locale="$LANG"
    ${host.isRoot ? "chown -R 0:0 ." : ""}
    printf 'local all all trust\\nhost all all all md5\\nhost replication all all md5\\n' > data/password_hba.conf
  `,

  plan(login, host) {
    const program = [...(host.isRoot ? ["sh", "-c", AS_NOBODY, "sh"] : []), "postgres"];
    const settings = [
      // A commit still reaches the system before it is confirmed, so it survives a kill.
      "fsync=off",
      "full_page_writes=off",
      "dynamic_shared_memory_type=mmap",
      "min_wal_size=2MB",
      "max_wal_size=64MB",
      // A killed launch misses a busy query's process, which leaves the group and overwrites its own variables.
      ...(!host.confined && getMajor(host) >= 14 ? ["client_connection_check_interval=100ms"] : []),
      ...(login.password ? ["hba_file=password_hba.conf"] : []),
    ].flatMap((setting) => ["-c", setting]);
    const statements = buildStatements(login, host);
    const single = [...program, "--single", "-D", ".", ...settings, "-c", "exit_on_error=on", "postgres"];
    const address = ["-p", String(login.port), "-k", host.confined ? "$TMPDIR" : ""];
    return {
      configure: statements.length > 0 ? { command: single, input: `${statements.join("\n")}\n` } : undefined,
      start: { command: [...program, "-D", ".", ...address, ...settings, "-c", "log_connections=on"] },
      listenOptions: { ipv4: ["-h", "127.0.0.1"], both: ["-h", "127.0.0.1,::1"] },
      afterStart: host.confined ? undefined : { command: ["sh", "-c", RELEASE_SHARED_MEMORY] },
      log: {
        ready: "ready to accept connections",
        // It would go on with one of its two addresses.
        failure: "FATAL: (?! the database system is)|PANIC:|could not bind",
        client: "connection received",
      },
      // After a kill, sequences skip ahead and unlogged tables are empty.
      stopSignal: "SIGINT",
      temporaryFiles: "^postmaster[.]pid$",
    };
  },
};
