# conda brings MKL, and pip adds to it. mkldoctor runs on conda's own Python and looks at the environment.
FROM condaforge/miniforge3:26.7.2-0
WORKDIR /app
RUN conda create --yes --prefix ./env python=3.11 pip numpy scipy "libblas=*=*mkl" \
    && conda clean --all --yes
COPY requirements.txt ./

RUN --mount=type=bind,source=mkldoctor.pyz,target=mkldoctor.pyz \
    python mkldoctor.pyz preinstall --python ./env -r requirements.txt --keep wheels \
    && env/bin/pip install --no-cache-dir --no-index --find-links wheels -r requirements.txt \
    && rm -r wheels

# --strict, because a pip package that overwrites conda's MKL is a warning.
RUN --mount=type=bind,source=mkldoctor.pyz,target=mkldoctor.pyz \
    python mkldoctor.pyz check --python ./env --strict

ENV PATH="/app/env/bin:$PATH"
