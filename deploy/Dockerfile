# Build from the repository's root: docker build -f deploy/Dockerfile .
FROM python:3.12-slim AS cpu
RUN pip install --no-cache-dir uv && useradd --create-home tagwell && install -d -o tagwell /data /data/home
COPY . /src
RUN uv pip install --system --no-cache --compile-bytecode --constraints /src/constraints.txt /src
# Models are hard links into the cache, so both live on one volume.
ENV TAGWELL_HOME=/data/home TAGWELL_CACHE=/data/cache HF_HOME=/data/huggingface
USER tagwell
VOLUME /data
ENTRYPOINT ["tagwell"]

FROM cpu AS gpu
USER root
# onnxruntime and onnxruntime-gpu share one folder, so the CPU build must go and stay out.
RUN uv pip uninstall --system onnxruntime \
    && echo onnxruntime | uv pip install --system --no-cache --compile-bytecode --excludes - \
        --constraints /src/constraints.txt '/src[gpu]'
USER tagwell
