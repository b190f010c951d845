# pip on a slim image. The build stops before the install if the import would fail.
FROM python:3.13-slim-trixie
WORKDIR /app
COPY requirements.txt ./

RUN --mount=type=bind,source=mkldoctor.pyz,target=mkldoctor.pyz \
    python mkldoctor.pyz preinstall -r requirements.txt --keep wheels \
    && pip install --no-cache-dir --no-index --find-links wheels -r requirements.txt \
    && rm -r wheels

RUN --mount=type=bind,source=mkldoctor.pyz,target=mkldoctor.pyz \
    python mkldoctor.pyz check
