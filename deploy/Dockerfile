# Build from the project's root: docker build -f deploy/Dockerfile -t cutline .
FROM python:3.15-slim AS build
WORKDIR /source
COPY pyproject.toml README.md requirements.lock ./
COPY pipeline pipeline
COPY dashboard dashboard
COPY sql sql
RUN python -m venv /opt/cutline \
    && /opt/cutline/bin/pip install --no-cache-dir --constraint requirements.lock '.[s3,delta,postgres]'

FROM python:3.15-slim
COPY --from=build /opt/cutline /opt/cutline
RUN useradd --uid 10001 --no-create-home cutline && install -d -o cutline /data
ENV PATH=/opt/cutline/bin:$PATH
USER 10001
# Holds cutline.toml, the input files and the store.
WORKDIR /data
EXPOSE 8050
ENTRYPOINT ["cutline"]
CMD ["run"]
