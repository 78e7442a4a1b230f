# From the repository's root: docker build -f deploy/Dockerfile -t ebbnet .
FROM python:3.11-slim AS build
COPY pyproject.toml README.md /source/
COPY engine /source/engine
COPY daemon /source/daemon
RUN python -m venv /opt/ebbnet && /opt/ebbnet/bin/pip install --no-cache-dir /source

FROM python:3.11-slim
COPY --from=build /opt/ebbnet /opt/ebbnet
ENV PATH=/opt/ebbnet/bin:$PATH NUMBA_CACHE_DIR=/var/cache/ebbnet
RUN useradd --uid 10001 --no-create-home ebbnet \
    && install -d -o ebbnet /var/lib/ebbnet /var/cache/ebbnet
USER 10001
WORKDIR /var/lib/ebbnet
# Compiles the kernels, for this model of processor. On another they compile again, once.
RUN ebbnet demo --seconds 1
VOLUME ["/var/lib/ebbnet", "/var/cache/ebbnet"]
EXPOSE 9464
HEALTHCHECK --start-period=2m CMD ["python", "-c", \
    "import urllib.request; urllib.request.urlopen('http://127.0.0.1:9464/readyz')"]
ENTRYPOINT ["ebbnet"]
CMD ["serve", "--config", "/etc/ebbnet/ebbnet.toml"]
