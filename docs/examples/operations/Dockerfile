FROM python:3.13-slim AS build
WORKDIR /src
COPY pyproject.toml README.md LICENSE ./
COPY harness harness
COPY corpus corpus
COPY schemas schemas
RUN python -m venv /opt/routing-harness && /opt/routing-harness/bin/pip install --no-cache-dir '.[proxy,cloud]'

FROM python:3.13-slim
COPY --from=build /opt/routing-harness /opt/routing-harness
RUN useradd --uid 10001 --create-home --home-dir /var/lib/routing-proxy routing-proxy
USER 10001
ENV STORE=/var/lib/routing-proxy/proxy.sqlite
VOLUME /var/lib/routing-proxy
EXPOSE 4000
# Without a shell in between, the proxy gets SIGHUP and SIGTERM itself.
ENTRYPOINT ["/opt/routing-harness/bin/routing-harness"]
CMD ["proxy", "/etc/routing-proxy/proxy.yaml"]
