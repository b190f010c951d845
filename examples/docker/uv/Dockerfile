# A uv project. Run `uv lock` here first. The build stops before the install if the lock would not import.
FROM python:3.13-slim-trixie
COPY --from=ghcr.io/astral-sh/uv:0.13.15 /uv /usr/local/bin/
ENV UV_LINK_MODE=copy
WORKDIR /app
COPY pyproject.toml uv.lock ./

# The two share uv's cache, so nothing is downloaded twice.
RUN --mount=type=bind,source=mkldoctor.pyz,target=mkldoctor.pyz \
    --mount=type=cache,target=/root/.cache/uv \
    python mkldoctor.pyz preinstall uv.lock \
    && uv sync --locked

RUN --mount=type=bind,source=mkldoctor.pyz,target=mkldoctor.pyz \
    python mkldoctor.pyz check

ENV PATH="/app/.venv/bin:$PATH"
