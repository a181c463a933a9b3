// Java ignores the proxy variables. JAVA_TOOL_OPTIONS would reach every JVM, but each would then print a line about
// it, which breaks tests that compare a program's output. So Maven and Gradle are each told in their own way.
import { existsSync } from "node:fs";
import { mirrorsCentral } from "../registries/java.ts";
import type { Mirror, SettingsFile } from "../registries/shared.ts";

/** A JDK that is not the system's would not trust the certificates that the operator has added. */
const TRUST_STORES = ["/etc/ssl/certs/java/cacerts", "/etc/pki/ca-trust/extracted/java/cacerts"];
const MAVEN_SETTINGS = "/run/coppice/maven.xml";
const GRADLE_SCRIPT = "/run/coppice/mirror.gradle";
/** Gradle looks for scripts only in its home. That is writable, so the link is made from inside the sandbox. */
const LINK_GRADLE_SCRIPT = [
  "/bin/sh",
  "-c",
  `(d=\${GRADLE_USER_HOME:-$HOME/.gradle}/init.d; [ -L "$d/mirror.gradle" ] || { mkdir -p "$d" && ln -s ${GRADLE_SCRIPT} "$d"; }) 2>/dev/null; exec "$@"`,
  "coppice",
];
const DIRECT_HOSTS = "localhost|127.0.0.1";

const escapeXml = (text: string) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
const toXml = (name: string, fields: object) =>
  `<${name}>${Object.entries(fields)
    .map(([field, value]) => `<${field}>${escapeXml(String(value))}</${field}>`)
    .join("")}</${name}>`;

function buildMavenSettings(port: number, mirrors: Mirror[]): string {
  const proxies = ["http", "https"].map((protocol) =>
    toXml("proxy", {
      id: `coppice-${protocol}`,
      protocol,
      host: "127.0.0.1",
      port,
      nonProxyHosts: DIRECT_HOSTS,
    }),
  );
  return `<settings>
<proxies>${proxies.join("")}</proxies>
<mirrors>${mirrors.map((mirror) => toXml("mirror", mirror)).join("")}</mirrors>
</settings>
`;
}

/** Gradle has no mirrors. Its own name for the central repository is a constant, so no address is needed here. */
const buildGradleScript = (url: string) => `def mirror = { repositories ->
  repositories.withType(MavenArtifactRepository).all { repository ->
    if (repository.url.toString() != ArtifactRepositoryContainer.MAVEN_CENTRAL_URL) return
    repository.url = new URI('${url.replaceAll("'", "%27").replaceAll("\\", "%5C")}')
    if (repository.hasProperty('allowInsecureProtocol')) repository.allowInsecureProtocol = true
  }
}
if (gradle.metaClass.respondsTo(gradle, 'beforeSettings')) {
  gradle.beforeSettings { settings ->
    mirror(settings.pluginManagement.repositories)
    if (settings.hasProperty('dependencyResolutionManagement')) mirror(settings.dependencyResolutionManagement.repositories)
  }
}
gradle.allprojects { project ->
  mirror(project.buildscript.repositories)
  mirror(project.repositories)
}
`;

export function buildJavaSettings(port: number, mirrors: Mirror[]) {
  const trustStore = TRUST_STORES.find((file) => existsSync(file));
  const options = [
    ...["http", "https"].map((scheme) => `-D${scheme}.proxyHost=127.0.0.1 -D${scheme}.proxyPort=${port}`),
    ...(trustStore ? [`-Djavax.net.ssl.trustStore=${trustStore}`] : []),
  ].join(" ");
  const central = mirrors.find(mirrorsCentral);
  const files: SettingsFile[] = [
    { target: MAVEN_SETTINGS, text: buildMavenSettings(port, mirrors) },
    // The scripts `mvn` and `mvnw` include this file. A project's own `-gs` comes first, and so wins.
    {
      target: "/etc/mavenrc",
      text: `MAVEN_OPTS="${options} \${MAVEN_OPTS-}"\nset -- "$@" -gs ${MAVEN_SETTINGS}\n`,
    },
    ...(central ? [{ target: GRADLE_SCRIPT, text: buildGradleScript(central.url) }] : []),
  ];
  return { files, gradleOptions: options, prefix: central ? LINK_GRADLE_SCRIPT : [] };
}
