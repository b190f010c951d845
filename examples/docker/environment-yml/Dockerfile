# An environment.yml. mkldoctor runs on conda's own Python, and has conda solve it.
FROM condaforge/miniforge3:26.7.2-0
WORKDIR /app
COPY environment.yml ./

# The two share conda's package cache, so nothing is downloaded twice.
RUN --mount=type=bind,source=mkldoctor.pyz,target=mkldoctor.pyz \
    python mkldoctor.pyz preinstall environment.yml \
    && conda env create --prefix ./env --file environment.yml \
    && conda clean --all --yes

RUN --mount=type=bind,source=mkldoctor.pyz,target=mkldoctor.pyz \
    python mkldoctor.pyz check --python ./env

ENV PATH="/app/env/bin:$PATH"
