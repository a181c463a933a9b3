const MAX_FILE_BYTES = 2 ** 20;
const MAX_PER_FILE = 200;
const SECRET_NAME = /key|token|secret|passw|pwd|credential|auth(?!or(?!iz))|salt|private|dsn/i;
/** Names such as `AUTH_HOST` match SECRET_NAME, but their values are not secret. */
const PLAIN_NAME = /(host|domain|email|realm|region|ttl|timeout|expiry|name|type|algorithm)$/i;
/** `NAME=value`, `name: value` and `"name": "value"`. */
const SETTING = /([\w.-]{1,100})["']?[ \t]*[=:][ \t]*(?:"([^"\n]+)"|'([^'\n]+)'|([^\s"',]+))/g;
const PASSWORD_IN_URL = /:\/\/[^\s/:@]*:([^\s/@]+)@/g;
/** A key, or a line of one. */
const LONG_TOKEN = /[\w+/-]{32,}/g;

/** A short word would turn up in files and logs by chance. */
const isDistinctive = (value: string) =>
  value.length >= 12 || (value.length >= 8 && /\d/.test(value) && /\D/.test(value));
const isAddress = (value: string) => /^(\.{0,2}\/|https?:\/\/[^@?]*$)/.test(value);

/** The values in a file of settings that look secret. */
export function findSecrets(content: Buffer): string[] {
  if (content.length > MAX_FILE_BYTES || content.includes(0)) return [];
  const text = content.toString();
  const named = [...text.matchAll(SETTING)]
    .filter(([, name = ""]) => SECRET_NAME.test(name) && !PLAIN_NAME.test(name))
    .map((match) => match[2] ?? match[3] ?? match[4] ?? "")
    .filter((value) => !isAddress(value));
  const passwords = [...text.matchAll(PASSWORD_IN_URL)].map(([, password = ""]) => password);
  const runs = (text.replaceAll("\\n", "\n").match(LONG_TOKEN) ?? []).filter(
    (run) => /\d/.test(run) && /[a-z]/i.test(run),
  );
  return [...new Set([...named, ...passwords, ...runs])].filter(isDistinctive).slice(0, MAX_PER_FILE);
}
