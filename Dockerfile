# One image for the server and the workers. See docs/operate/production.md.
FROM node:24-bookworm-slim AS build
WORKDIR /source
COPY package.json package-lock.json .npmrc ./
RUN npm ci --include=dev --ignore-scripts --no-audit --no-fund
COPY . .
# The package says which files are needed, and the lockfile which versions.
RUN mkdir /opt/coppice \
  && tar -xzf "$(npm pack --silent)" -C /opt/coppice --strip-components=1 \
  && cp package-lock.json /opt/coppice \
  && npm ci --prefix /opt/coppice --omit=dev --ignore-scripts --no-audit --no-fund

FROM node:24-bookworm-slim
# Debian packages that your repositories need and Coppice does not install, such as "g++ chromium".
ARG PACKAGES=""
# ssh-keygen signs commits, and OpenCode searches with ripgrep.
RUN apt-get update \
  && apt-get install -y --no-install-recommends \
    bubblewrap ca-certificates git openssh-client redis-server ripgrep tini $PACKAGES \
  && rm -rf /var/lib/apt/lists/*

# It installs the tools and services that repositories ask for, into COPPICE_HOME. See docs/reference/tools.md.
COPY --from=mambaorg/micromamba:2.9.0 /bin/micromamba /usr/local/bin/micromamba

# npm packages, such as "@anthropic-ai/claude-code @openai/codex".
ARG HARNESSES=""
# npm 12 runs the install scripts of only the packages that it is told, here by their names without a version.
RUN if [ -n "$HARNESSES" ]; then \
    names=$(echo $HARNESSES | sed -E 's/([^ ])@[^ ]*/\1/g; s/ /,/g') \
    && npm install --global --allow-scripts="$names" --no-audit --no-fund $HARNESSES \
    && npm cache clean --force; \
  fi

COPY --from=build /opt/coppice /opt/coppice
RUN ln -s /opt/coppice/dist/src/cli/main.js /usr/local/bin/coppice \
  && install -d -o node -g node -m 700 /var/lib/coppice

USER node
WORKDIR /home/node
ENV COPPICE_HOME=/var/lib/coppice HOST=0.0.0.0 PORT=3000
VOLUME /var/lib/coppice
EXPOSE 3000
HEALTHCHECK --interval=30s --timeout=10s --start-period=1m \
  CMD ["node", "-e", "fetch(`http://127.0.0.1:${process.env.PORT}/healthz`).then(({ ok }) => process.exit(ok ? 0 : 1))"]
# tini reaps orphans, and passes SIGTERM to Coppice alone, which then saves its agents' work.
ENTRYPOINT ["tini", "--", "coppice"]
CMD ["start"]
