# Any image with Python 3.11 or later as `python3`, with its venv module.
ARG BASE=python:3.11-slim

FROM ${BASE} AS build
COPY pyproject.toml README.md LICENSE /source/
COPY examples /source/examples
COPY kueue /source/kueue
# Rattler is large, and serves only `kueue sandbox`.
RUN python3 -m venv /opt/kueue \
    && /opt/kueue/bin/pip install --no-cache-dir /source \
    && /opt/kueue/bin/pip uninstall --yes py-rattler setuptools pip

FROM ${BASE}
COPY --from=build /opt/kueue /opt/kueue
ENV PATH=/opt/kueue/bin:/usr/local/bin:/usr/bin:/bin
# Checks the install, and compiles the standard modules that it loads: a read-only root cannot cache them later.
RUN kueue manager --help > /dev/null
USER 65532:65532
ENTRYPOINT ["kueue"]
CMD ["manager"]
