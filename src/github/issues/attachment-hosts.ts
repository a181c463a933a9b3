const ID = "([\\da-f]{8}(?:-[\\da-f]{4}){3}-[\\da-f]{12})";
/** The current path, the one from before 2024, and Enterprise Server's. */
const WEBSITE_PATH = new RegExp(
  `^/(?:user-attachments/assets|[\\w-]+/[\\w.-]+/assets/\\d+|storage/user/\\d+/files)/${ID}$`,
);
const MEDIA_PATH = new RegExp(`^/user/\\d+/files/${ID}$`);
const STORAGE_PATH = new RegExp(`^/\\d+/\\d+-${ID}(?:\\.\\w+)?$`);
const STORAGE_ORIGINS = [
  "https://private-user-images.githubusercontent.com",
  "https://user-images.githubusercontent.com",
  "https://github-production-user-asset-6210df.s3.amazonaws.com",
];

/** The attachment's id, which is the same in its plain and signed URLs. Undefined for another GitHub's URL. */
export function parseAttachmentId(address: string, website: string): string | undefined {
  if (!URL.canParse(address)) return undefined;
  const { origin, pathname, username, password } = new URL(address);
  const own = new URL(website).origin;
  if (username || password) return undefined;
  if (origin === own) return WEBSITE_PATH.exec(pathname)?.[1];
  if (own === "https://github.com")
    return STORAGE_ORIGINS.includes(origin) ? STORAGE_PATH.exec(pathname)?.[1] : undefined;
  return origin === own.replace("://", "://media.") ? MEDIA_PATH.exec(pathname)?.[1] : undefined;
}
