# A distroless image has no shell and fewer system libraries than the stage that built its packages.
FROM python:3.13-slim-trixie AS build
WORKDIR /check
COPY mkldoctor.pyz requirements.txt ./
RUN python mkldoctor.pyz preinstall -r requirements.txt --keep wheels \
    && pip install --no-cache-dir --no-index --find-links wheels --prefix /opt/app -r requirements.txt

FROM gcr.io/distroless/python3-debian13:nonroot AS app
COPY --from=build /opt/app /opt/app
ENV PYTHONPATH=/opt/app/lib/python3.13/site-packages

FROM build AS after
# A mount shows an image's files but not its ENV, so --env repeats that.
RUN --mount=type=bind,from=app,target=image \
    python mkldoctor.pyz check --root image --env PYTHONPATH=/opt/app/lib/python3.13/site-packages \
    && mkdir passed

FROM app
# An empty folder: BuildKit skips a stage that nothing is copied from.
COPY --from=after /check/passed/ /
