// What well-known programs do, told from their words alone.
import { type Effect, REASONS, type Role } from "../model.ts";
import { readProvision } from "./tools.ts";

const MAX_LINE_LENGTH = 2000;

const none: Effect = { kind: "none" };
const check = (role: Role): Effect => ({ kind: "check", role });
const left = (reason: string, blocks?: "all" | "tests"): Effect => ({ kind: "left", reason, blocks });
const install = (family: string): Effect => ({ kind: "install", family, program: family });
export const REWRITES = left(REASONS.rewrites, "all");
/** As a formatter or a version stamp does. The checks after it do not depend on that. */
const TIDIES = left(REASONS.rewrites);
const PUBLISHES = left(REASONS.publishes);
const MEASURES = left("it is a benchmark or a mutation test");
const SYSTEM = left(REASONS.system);

/** The first that matches counts. A rule sees the program's name and its arguments, with single spaces. */
const RULES: [RegExp, Effect][] = [
  [
    /^(echo|printf|:|true|date|pwd|ls|tree|cat|head|tail|env|printenv|uname|whoami|id|df|du|free|nproc|lscpu|which|command -v|type|sleep|wc|sort|tr|cut|tee|dirname|basename|set|export|local|exit|ulimit|pg_isready|coppice|codecov|coveralls)( |$)/,
    none,
  ],
  [
    /^(?!changeset|lerna)\S+ (--?version|version|--help)$|^(node|p?npm|yarn|bun|deno|python[\d.]*|pip\d*|ruby|mvn|gradle|gcc|cargo|tsc|psql) -[vV]$|^(p?npm|yarn|bun) (config|cache|ls|list|why|info|store|bin|get|set)( |$)/,
    none,
  ],
  [
    /^(pip\d* (list|freeze|show|config|cache)|go env|rustc -|poetry (config|env|show)|uv (cache|tree|pip list)|mysqladmin .*ping|redis-cli .*ping|jq (?!.*-e))/,
    none,
  ],
  [
    /^git (config|status|log|show|rev-parse|describe|branch|remote|fetch|submodule|lfs|ls-files)\b|^git diff(?!.* --(exit-code|quiet|check))/,
    none,
  ],
  [
    /^(coverage (xml|html|lcov|json)|(nyc|c8) report|go tool cover|nx-cloud|lcov|genhtml)\b|^mvn (\S+:report\S*|site)( -|$)/,
    none,
  ],

  [/^docker(-compose| compose)? (logs|ps|down|stop|rm|info|images)\b|^(p?npm|yarn|bun) run$/, none],

  [/^(sudo|su|apt(-get)?|apk|yum|dnf|snap|dpkg|systemctl|service)( |$)/, left(REASONS.sudo)],
  [/^(docker|podman)(-compose)? (.* )?(up|start|-d|--detach)( |$)/, left(REASONS.docker, "tests")],
  [/^(docker|podman|kind|minikube|cross|cibuildwheel)(-compose)?( |$)/, left(REASONS.docker)],
  [/^(gh|hub|danger|reviewdog) |^git (.* )?push\b/, left(REASONS.usesGitHub)],
  [/^(p?npm|yarn|bun|deno|cargo|jsr|uv|poetry|hatch|flit|vsce) (.* )?publish .*--dry-run/, check("build")],
  [
    /^(p?npm|yarn( npm)?) (-\S+ )*((un)?publish|dist-tag|deprecate)\b|^(gem push|lerna version|rsync .*\S:)| --publish\b(?!.never)/,
    PUBLISHES,
  ],
  [
    /^(semantic-release|release-it|np|goreleaser(?! check)|gh-pages|vercel|netlify|surge|chromatic|flyctl|heroku|aws|gcloud|az|kubectl|scp|ssh|sonar-scanner)( |$)|^(wrangler|firebase|serverless|sls|cdk|sst|terraform|helm|pulumi) (\S+ )?(deploy(?!.*--dry-run)|publish|apply|upgrade|up)\b/,
    PUBLISHES,
  ],
  [
    /^(mvn|gradle) (.* )?:?(deploy|release:\w+|publish(?!ToMavenLocal)\w*|sonar\S*|coveralls\S*)( |$)/,
    PUBLISHES,
  ],
  [/^(deno|cargo|vitest) bench\b|^stryker /, MEASURES],
  [/^cargo \+nightly(?!.* (update|generate-lockfile|fix))/, left("it needs rust nightly")],
  [/^git clean\b|^(rm|rimraf) .*(node_modules|\.venv)\/?( |$)/, left(REASONS.dependencies, "all")],
  [/^git (clone|init)\b/, left(REASONS.otherCode, "all")],
  [
    /^(commitlint|nx affected|changeset status)\b|[ =[]origin\/|\[HEAD[~^]| --(affected|since|changed(Since)?|only-?[cC]hanged)\b/,
    left(REASONS.history),
  ],

  [
    /^(p?npm|yarn|poetry|uv) version |^changeset version|^\S+ \S*(write|set|bump|stamp|update)[\w-]{0,10}version/i,
    TIDIES,
  ],
  [/^(pre-commit|prek|lefthook|lint-staged)( run|$)/, left(REASONS.hooks)],
  [/ --(fix|write|apply(-unsafe)?|in-place|auto-?correct(-all)?|update-?[sS]napshots?)(=true)?( |$)/, TIDIES],
  [
    /^((prettier|gofmt|gofumpt|goimports|shfmt) (.* )?-\w?w|(clang-format|yapf|autopep8) (.* )?-i|(jest|vitest) (.* )?-u|rubocop (.* )?-[aA])( |$)/,
    TIDIES,
  ],
  [
    /^(black|isort|oxfmt|rustfmt|ruff format|(cargo( \+\S+)?|deno|go|dprint|terraform) fmt|go mod tidy)(?!\S)(?!.* --?(check|diff|list-different|c\b))|^(mvn|gradle) .*(spotless:?[aA]pply|versions\S*:set|:format\b)/,
    TIDIES,
  ],
  [
    /^((p?npm|yarn) dedupe|(uv|poetry) lock|cargo( \+\S+)? (update|fix|generate-lockfile))(?!\S)(?!.* --(check|locked))|^((uv|poetry|cargo) (add|remove)|go get (.* )?(-u|\S+@))/,
    REWRITES,
  ],

  [/^playwright install/, left(REASONS.playwright)],
  [/^(cypress install|puppeteer browsers)/, left("it downloads a browser")],
  [/^(brew|conda|mamba|pipx|gem|uv tool|cargo( \+\S+)?) b?install |^go install \S+@|^yarn global /, SYSTEM],
  [/^(curl|wget) (?!.*(localhost|127\.0\.0\.1))/, left("it needs the network")],
  [
    /^((p?npm|yarn( npm)?|bun|cargo) audit|pip-audit|govulncheck|snyk|lychee)\b/,
    left("it needs the network"),
  ],

  [
    /^(pip[\d.]*|uv pip) (-\S+ )*(install|sync) |^(venv|virtualenv|uv venv)\b|^python[\d.]* setup\.py develop/,
    install("pip"),
  ],
  [/^(uv sync|(poetry|pdm|pipenv) (install|sync))\b/, install("python")],
  [/^go (mod download|get)\b/, install("go")],
  [/^cargo fetch\b/, install("cargo")],
  [/^bundler?( install|$)/, install("ruby")],
  [/^deno (install|cache)\b(?!.* (-g|--global))/, install("deno")],
  [/^mvn (-\S+ )*dependency:(go-offline|resolve)\S*( -\S+)*$/, install("maven")],

  [/^(mkdir|cp|mv|ln|rm|rimraf|touch|chmod|tar|unzip|sed)( |$)/, { kind: "prepare" }],
  [
    /^mvn (?!.*-D ?(skipTests|maven\.test\.skip)(=true)?( |$))(.* )?(test|verify|package|install|integration-test)( |$)/,
    check("test"),
  ],
  [/^gradle (?!.*-x test\b)(.* )?(\S*:)?(\w*[tT]est|check|build)( |$)/, check("test")],
  [/^(tox|nox) (.* )?(-e|-s|--session) ?(lint|typ|mypy|docs|style|flake|pre-commit|format)/, check("lint")],
  [
    /^(vitest(?! bench)|jest|_?mocha|ava|tap|tape|uvu|borp|jasmine(-node)?|karma|wtr|web-test-runner|bnt|pytest|py\.test|unittest|nose2|tox|nox|ctest|rspec|gotestsum|cypress run|cargo( \+\S+)? (nextest|llvm-cov|tarpaulin))( |$)/,
    check("test"),
  ],
  [
    /^(go|cargo( \+\S+)?|deno|bun|playwright|meson|hatch|ng|react-scripts|rails|dotnet|python[\d.]* \S*manage\.py) test\b(?!:)(?!.*--no-run)|^(node|tsx) (.* )?--test( |$)/,
    check("test"),
  ],
  [
    /^(eslint|oxlint|oxfmt|biome|prettier|standard|xo|stylelint|markdownlint\S*|knip|publint|attw|tsd|tstyche|svelte-check|ruff|flake8|pylint|mypy|pyright|ty|black|isort|golangci-lint|staticcheck|gofmt|rubocop|shellcheck|codespell|cspell|dprint)( |$)/,
    check("lint"),
  ],
  [
    /^(go vet|cargo( \+\S+)? (clippy|fmt|check)|deno (lint|fmt|check)|git diff)\b|^(vue-)?tsc .*--noEmit|^(mvn|gradle) .*([cC]heck|lint)/,
    check("lint"),
  ],
  [
    /^((vue-)?tsc|tsgo|tsup|tsdown|unbuild|rollup|webpack|esbuild|cmake|ninja|meson|mvn|gradle|javac|gcc|g\+\+|cc|clang|configure|build|sphinx-build|(p?npm|yarn) pack|(go|cargo|vite|next|uv|poetry|mkdocs) (build|doc))( |$)/,
    check("build"),
  ],
  // Last, since the word may be a folder or a filter of the programs above.
  [/^(?!(grep|find|diff|test|\[) )\S+ ([-+]\S+ )*((gh-)?deploy|publish|upload)( |$)/, PUBLISHES],
];

/** Undefined for a program that is not known, or that only runs a script of the project. */
export function judgeProgram(words: string[]): Effect | undefined {
  const line = words.join(" ");
  if (line.length > MAX_LINE_LENGTH) return left(REASONS.tooLarge, "all");
  return readProvision(line, words) ?? RULES.find(([pattern]) => pattern.test(line))?.[1];
}

const splitName = (name: string) =>
  ` ${name.replaceAll(/(?<=[a-z])(?=[A-Z])|[^A-Za-z\d]+/g, " ").toLowerCase()} `;

/** Why a script with this name is left to CI, when its code does not tell what it does. */
export function suspectName(name: string): Effect | undefined {
  const words = splitName(name);
  const isHarmless = /check|dry|lint|verify|migrat| (db|prisma|tests?) \w|build release|release build/.test(
    words,
  );
  if (/ (deploy|publish|release|upload) /.test(words) && !isHarmless) return PUBLISHES;
  if (/ fix /.test(words)) return TIDIES;
  return / (bench(marks?)?|perf|stryker|mutation) /.test(words) ? MEASURES : undefined;
}

/** What kind of check a script or a target with this name is. */
export function judgeName(name: string): Effect | undefined {
  const words = splitName(name);
  if (/ (lint\w*|types?|typecheck|typing|typescript|tsc|dts|fmt|format|style|clippy|vet) /.test(words))
    return check("lint");
  if (
    / (\w*tests?|specs?|unit|e2e|integration|cov|coverage) /.test(words) &&
    !/^ (build|setup|prepare|install) | (init|setup|prepare|seed|migrate) $/.test(words)
  )
    return check("test");
  if (/ (check|verify|validate) /.test(words)) return check("lint");
  return / (build|compile|bundle|all|docs?) /.test(words) ? check("build") : undefined;
}
