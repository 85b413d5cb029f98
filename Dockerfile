# Any image with Python 3.11 or later as `python3`, with its venv module.
ARG BASE=python:3.11-slim

FROM ${BASE} AS build
# pip has an environment of its own, which stays behind in this stage.
RUN python3 -m venv /opt/pip && python3 -m venv --without-pip /opt/kueue
COPY manager-requirements.txt /source/
RUN /opt/pip/bin/pip --python /opt/kueue/bin/python install --no-cache-dir --requirement /source/manager-requirements.txt
COPY pyproject.toml README.md LICENSE /source/
COPY examples /source/examples
COPY kueue /source/kueue
RUN /opt/pip/bin/pip --python /opt/kueue/bin/python install --no-cache-dir --no-deps /source

FROM ${BASE}
COPY --from=build /opt/kueue /opt/kueue
ENV PATH=/opt/kueue/bin:/usr/local/bin:/usr/bin:/bin
# Checks the install, and compiles the standard modules that it loads: a read-only root cannot cache them later.
RUN kueue manager --help > /dev/null
USER 65532:65532
ENTRYPOINT ["kueue"]
CMD ["manager"]
