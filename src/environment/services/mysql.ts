import type { Host, Login, ServiceKind } from "./contract.ts";

const isVersion5 = ({ version }: Host) => version.startsWith("5.");

/** With `--loose`, a version that lacks the option ignores it. */
const getOptions = (host: Host) => [
  "--no-defaults",
  ...(host.isRoot ? ["--user=root"] : []),
  "--character-set-server=utf8mb4",
  `--collation-server=${isVersion5(host) ? "utf8mb4_general_ci" : "utf8mb4_0900_ai_ci"}`,
  "--innodb-use-native-aio=OFF",
  "--innodb-doublewrite=OFF",
  "--innodb-buffer-pool-size=64M",
  "--loose-innodb-redo-log-capacity=8M",
  "--loose-mysqlx=OFF",
  "--skip-log-bin",
  // It would double both the time to start and the memory.
  "--performance-schema=OFF",
];

/** With no cache of threads, each client gets a new one. */
const CHECK_UNUSED = `
  MYSQL_PWD=$(cat) mysql --no-defaults -S "$TMPDIR/mysql.sock" -u root -N \
    -e "SHOW GLOBAL STATUS WHERE variable_name = 'Threads_created' AND value = 1 AND @@thread_cache_size = 0" | grep -q .
`;

/** The file's session has the character sets that the server was compiled with. */
const USE_UTF8 = "SET NAMES utf8mb4;\nSET collation_server = @@GLOBAL.collation_server;\n";

const quoteText = (text: string) => `'${text.replaceAll(/['\\]/g, "$&$&")}'`;
const quoteName = (name: string) => `\`${name.replaceAll("`", "``")}\``;

/** MySQL splits the file into statements by rules of its own, so it sees each one only as a number. */
const encode = (statement: string) =>
  `SET @s = CONVERT(X'${Buffer.from(statement).toString("hex")}' USING utf8mb4);\nPREPARE s FROM @s;\nEXECUTE s;\n`;

function buildStatements({ user, password, database, rootPassword = "" }: Login): string[] {
  const statements = [
    `ALTER USER root@localhost IDENTIFIED BY ${quoteText(rootPassword)}`,
    `CREATE USER root@'%' IDENTIFIED BY ${quoteText(rootPassword)}`,
    "GRANT ALL ON *.* TO root@'%' WITH GRANT OPTION",
  ];
  if (database) statements.push(`CREATE DATABASE IF NOT EXISTS ${quoteName(database)}`);
  if (user === "root") return statements;
  const account = `${quoteText(user)}@'%'`;
  statements.push(`CREATE USER ${account} IDENTIFIED BY ${quoteText(password)}`);
  // In a grant, the name is a pattern.
  if (database)
    statements.push(`GRANT ALL ON ${quoteName(database.replaceAll(/[\\_%]/g, "\\$&"))}.* TO ${account}`);
  return statements;
}

export const mysql: ServiceKind = {
  title: "MySQL",
  schemes: ["mysql"],
  defaultPort: 3306,
  portVariable: "MYSQL_TCP_PORT",

  getLogin({ port, user, password, database, rootPassword }) {
    // The official image has no database of its own, but the URL that we give needs one.
    const name = database ?? (port === undefined ? "test" : "");
    if (user && user !== "root") return { user, password: password ?? "", database: name, rootPassword };
    const own = rootPassword ?? password ?? "";
    return { user: "root", password: own, database: name, rootPassword: own };
  },

  getVariables: ({ port, password }, url) => ({
    MYSQL_HOST: "127.0.0.1",
    MYSQL_TCP_PORT: String(port),
    ...(password && { MYSQL_PWD: password }),
    MYSQL_URL: url,
    DATABASE_URL: url,
  }),

  // The official image knows the time zones by name. The large files are mostly zeros, which a copy skips once they are
  // holes. The holes are large, since a file with many small ones takes seconds to delete on some disks.
  getTemplateScript: (host) => `
    { echo 'USE mysql;'; mysql_tzinfo_to_sql /usr/share/zoneinfo 2>/dev/null || true; } > "$TMPDIR/zones.sql"
    mysqld ${getOptions(host).join(" ")} --initialize-insecure --datadir="$PWD/data" --init-file="$TMPDIR/zones.sql"
    find data -name '#ib_redo*_tmp' -delete
    for file in data/mysql.ibd data/ibdata1 data/undo_*; do
      if dd if="$file" of=sparse bs=512k conv=sparse; then mv sparse "$file"; fi
    done
  `,

  plan: (login, host) => ({
    configure: {
      command: ["sh", "-c", 'cat > "$TMPDIR/mysql.sql"'],
      input: USE_UTF8 + buildStatements(login).map(encode).join(""),
    },
    start: {
      command: [
        "mysqld",
        ...getOptions(host),
        "--datadir=$PWD",
        `--port=${login.port}`,
        "--socket=$TMPDIR/mysql.sock",
        "--pid-file=$TMPDIR/mysql.pid",
        // A commit reaches the system before it is confirmed, so it survives a kill.
        "--innodb-flush-log-at-trx-commit=2",
        "--innodb-flush-method=nosync",
        "--thread-cache-size=0",
        // It syncs these files as it starts, which is slow on a busy disk.
        "--loose-innodb-temp-tablespaces-dir=$TMPDIR",
      ],
    },
    configureOptions: ["--init-file=$TMPDIR/mysql.sql"],
    listenOptions: {
      ipv4: ["--bind-address=127.0.0.1"],
      both: [isVersion5(host) ? "--bind-address=127.0.0.1" : "--bind-address=127.0.0.1,::1"],
    },
    log: { ready: "ready for connections", failure: String.raw`\[ERROR\]` },
    checkUnused: { command: ["sh", "-c", CHECK_UNUSED], input: login.rootPassword },
    // A shutdown takes seconds, and keeps nothing more.
    stopSignal: "SIGKILL",
    temporaryFiles: "^ibtmp1$|/#ib_redo[0-9]+_tmp$",
  }),
};
