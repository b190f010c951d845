# MXNet lives on Python 3.8, which is too old to run mkldoctor. Newer stages look at it from outside.
FROM python:3.8-slim AS base
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends libgomp1 libquadmath0 \
    && rm -rf /var/lib/apt/lists/*

FROM python:3.13-slim-trixie AS before
WORKDIR /check
COPY mkldoctor.pyz requirements.txt ./
RUN --mount=type=bind,from=base,target=image \
    python mkldoctor.pyz preinstall --root image -r requirements.txt --keep wheels

FROM base AS app
WORKDIR /app
COPY requirements.txt ./
RUN --mount=type=bind,from=before,source=/check/wheels,target=wheels \
    pip install --no-cache-dir --no-index --find-links wheels -r requirements.txt

FROM python:3.13-slim-trixie AS after
WORKDIR /check
COPY mkldoctor.pyz ./
RUN --mount=type=bind,from=app,target=image \
    python mkldoctor.pyz check --root image \
    && mkdir passed

FROM app
# An empty folder: BuildKit skips a stage that nothing is copied from.
COPY --from=after /check/passed/ /
