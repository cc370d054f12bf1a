# The scoring environment. It holds no key, no weights and no compiler.
ARG BASE=docker.io/nvidia/cuda:13.0.2-base-ubuntu24.04@sha256:2ab6381d970b211fb93853796dc6707eb8a72575a375c422b17cf4d8b2641701

FROM ${BASE} AS python
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends ca-certificates python3 \
    && rm -rf /var/lib/apt/lists/*

FROM python AS packages
RUN apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends python3-venv
COPY requirements.lock /tmp/
# The lock is complete, and has only the headless OpenCV. Packages that come as source are built last, with
# the locked setuptools and torch, so that nothing without a hash is ever installed.
RUN python3 -m venv /opt/venv \
    && awk '/^[a-z]/ { keep = $1 !~ /^(antlr4-python3-runtime|iopath|openai-clip|sam2)==/ } keep' \
        /tmp/requirements.lock > /tmp/wheels.lock \
    && /opt/venv/bin/pip install --no-cache-dir --require-hashes --no-deps --only-binary :all: -r /tmp/wheels.lock \
    && SAM2_BUILD_CUDA=0 /opt/venv/bin/pip install --no-cache-dir --require-hashes --no-deps --no-build-isolation \
        -r /tmp/requirements.lock \
    && echo /opt/harness > "$(/opt/venv/bin/python -c 'import site; print(site.getsitepackages()[0])')/harness.pth"

FROM python
COPY --from=packages /opt/venv /opt/venv
COPY protocols /opt/harness/protocols
COPY harness /opt/harness/harness
RUN /opt/venv/bin/python -m compileall -q /opt/harness \
    && chmod -R a+rX /opt/harness \
    && useradd --uid 10001 --home-dir /tmp --no-create-home harness
ARG VERSION
ARG CODE_DIGEST
LABEL org.opencontainers.image.title="worldatlas-harness" \
      org.opencontainers.image.description="A reproducible benchmark harness for generated video" \
      org.opencontainers.image.version="${VERSION}" \
      org.opencontainers.image.revision="${CODE_DIGEST}" \
      org.opencontainers.image.licenses="Apache-2.0"
# USER spares torch a look-up of the calling user's id, which the image's passwd file does not know.
ENV PATH=/opt/venv/bin:$PATH HOME=/tmp USER=harness
USER harness
WORKDIR /tmp
ENTRYPOINT ["/opt/venv/bin/python", "-P", "-m", "harness"]
CMD ["--help"]
